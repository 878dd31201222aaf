"""No result outlives its inputs, and no work of a user's is lost."""

import json
import os
import subprocess
import sys
import zlib

import pytest
from workbench import command, run, save, scan, study, table

from fuzzyseg.cli import main
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.listing.folders import walk


def test_files_of_equal_size_and_time_are_told_apart(tmp_path, monkeypatch):
    for number in range(2):
        for name, pixels in zip(("", "_mask"), scan(3 * number), strict=True):
            save(path := tmp_path / f"scans/c{number}{name}.bmp", pixels)
            os.utime(path, (1e9, 1e9))
    config = study(tmp_path)
    # The hashes are remembered only once the files have settled.
    monkeypatch.setattr("fuzzyseg.storage.cache._SETTLING_NS", 0)
    run(config)
    assert table(tmp_path, "cases")["dice"].min() > 0.9
    for old, new in (("c0_mask", "held"), ("c1_mask", "c0_mask"), ("held", "c1_mask")):
        (tmp_path / f"scans/{old}.bmp").rename(tmp_path / f"scans/{new}.bmp")
    run(config)
    assert table(tmp_path, "cases")["dice"].max() < 0.8
    os.utime(tmp_path / "scans/c0.bmp")
    assert "Nothing to be done" in run(config)


def test_a_packages_init_file_counts_and_provenance_names_the_versions_of_the_masks(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/stage.py").write_text(
        "import os\ndef keep(mask):\n    return mask & (os.environ['KEEP'] == 'yes')"
    )
    config = study(tmp_path, 1, {"m": {"preset": "cyst-fcm", "refine": "lab.stage:keep"}})
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    for keep in ("yes", "no"):
        (tmp_path / "lab/__init__.py").write_text(f"import os\nos.environ['KEEP'] = {keep!r}")
        run(config, env=environment)
        assert table(tmp_path, "cases")["detected"].tolist() == [keep]

    (tmp_path / "scipy-99.dist-info").mkdir()
    (tmp_path / "scipy-99.dist-info/METADATA").write_text("Name: scipy\nVersion: 99\n")
    run(
        study(tmp_path, 1, {"m": {"preset": "cyst-fcm", "refine": "lab.stage:keep"}}, {"correct_dice": 0.6}),
        env=environment,
    )
    provenance = json.loads((tmp_path / "results/e/provenance.json").read_text())
    assert provenance["versions"]["scipy"] != provenance["table_versions"]["scipy"] == "99"


def test_an_edited_result_is_set_aside_whether_it_is_replaced_or_dropped(tmp_path):
    run(study(tmp_path, 2, ["cyst-fcm", "cyst-art2"]))
    edits = {}
    for name in (
        "summary.md",
        "cases.csv",
        "comparisons.md",
        "masks/d/cyst-fcm/c0.png",
        "masks/d/cyst-art2/c1.png",
    ):
        path = tmp_path / "results/e" / name
        path.write_bytes(edited := path.read_bytes()[::-1])
        edits[path] = edited
    printed = run(study(tmp_path, 2))
    for path, edited in edits.items():
        (kept,) = path.parent.glob(f"{path.stem}.edited-*{path.suffix}")
        assert kept.read_bytes() == edited and kept.name in printed
    assert len(table(tmp_path, "cases")) == 2


def test_segment_keeps_a_corrected_mask_and_hides_no_scan(tmp_path, capsys):
    study(tmp_path, 1)
    scans = tmp_path / "scans"
    (scans / "c0_mask.png").unlink()
    save(scans / "other.png", scan(1)[0])
    save(scans / "masks/other.bmp", scan(1)[1])
    arguments = ["segment", str(scans), "--out", str(scans), "--method", "cyst-fcm"]
    assert main(arguments) == 0
    save(scans / "masks/c0.png", scan(5)[1])
    corrected = (scans / "masks/c0.png").read_bytes()
    assert main(arguments) == 0
    (kept,) = scans.glob("masks/c0.edited-*.png")
    assert kept.read_bytes() == corrected and kept.name in capsys.readouterr().out
    for folder in (scans, tmp_path):
        assert [(entry.case, len(entry.masks)) for entry in list_entries(folder=folder)] == [
            ("c0", 0),
            ("other", 1),
        ]
    assert main(["init", str(tmp_path), "--out", str(tmp_path / "study")]) == 0


def test_only_its_recipe_or_data_trains_a_model_and_the_last_one_is_kept(tmp_path):
    def trained(note, **recipe):
        (tmp_path / "s.csv").write_text(f"image,note\nscans/c0.png,{note}\n")
        models = {"own": {"use": "gnf", "datasets": "d", "generations": 1, **recipe}}
        run(
            study(
                tmp_path, 1, dataset={"samples": "s.csv"}, models=models, experiments={}, shard_size=len(note)
            )
        )
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/.fuzzyseg/trained/*")}

    first = trained("wirst")
    model = (tmp_path / "results/models/own.json").read_bytes()
    assert command("clean", tmp_path / "results").returncode == 0
    assert trained("wrist joint", seed=0) == first
    assert len(trained("wrist", seed=1)) == 2
    (kept,) = tmp_path.glob("results/models/own.replaced-*.json")
    assert kept.read_bytes() == model != (tmp_path / "results/models/own.json").read_bytes()


def test_a_second_config_leaves_the_first_ones_review_page_whole(tmp_path):
    out = "--out", tmp_path / "results"
    run(first := study(tmp_path / "one", 2), *out)
    pages = {
        path: path.read_bytes()
        for path in tmp_path.glob("results/report/**/*")
        if path.suffix in (".html", ".js")
    }
    run(study(tmp_path / "two", 3, experiments={"other": {"datasets": "d", "methods": "cyst-pcm"}}), *out)
    assert len(pages) == 3 and pages == {path: path.read_bytes() for path in pages}
    assert "rule load" not in run(first, *out, "--dry-run")
    assert not any(kind for _, kind in walk(str(tmp_path / "results"), []))


TROUBLE = """
import ctypes

def trouble(mask, original):
    if original[0, 0] == 0:
        ctypes.string_at(0)
    if original[0, 1] == 0:
        open("{needed}").close()
    return mask
"""


def test_a_crash_or_a_missing_file_fails_its_case_alone_and_is_tried_again(tmp_path, monkeypatch, capsys):
    (tmp_path / "crashes.py").write_text(TROUBLE.format(needed=tmp_path / "table.txt"))
    config = study(tmp_path, 3, {"m": {"preset": "cyst-fcm", "refine": "crashes.py:trouble"}})
    for number in range(2):
        image = scan(number)[0]
        image[0, number] = 0
        save(tmp_path / f"scans/c{number}.png", image)
    printed = command("run", config, cwd=tmp_path).stdout
    assert "c0, m: refine (crashes.py:trouble): the process crashed (Segmentation fault)" in printed
    assert "c1, m: refine" in printed and "'table.txt'" in printed
    assert table(tmp_path, "cases")["status"].tolist() == ["failed", "failed", "ok"]
    done = command(
        "segment", "scans", "--method", "cyst-fcm", "--set", "refine=crashes.py:trouble", cwd=tmp_path
    )
    assert done.returncode == 1 and "Segmented 1 of 3" in done.stdout
    assert "c0.png: the process crashed" in done.stderr and "c1.png: cyst-fcm failed" in done.stderr
    (tmp_path / "table.txt").touch()
    run(config)
    assert table(tmp_path, "cases")["status"].tolist() == ["failed", "ok", "ok"]


def test_a_crash_in_a_stage_of_ours_fails_its_case_alone(tmp_path):
    config = study(tmp_path, 2)
    save(tmp_path / "scans/odd.png", scan(shape=(95, 128))[0])
    (tmp_path / "sitecustomize.py").write_text(
        "import os, fuzzyseg.stages.spline as spline\n"
        "spline.trace = lambda mask, sound=spline.trace: os.abort() if len(mask) == 95 else sound(mask)"
    )
    done = command("run", config, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0 and "odd, cyst-fcm: refine (spline): the process crashed" in done.stdout
    assert table(tmp_path, "cases")["status"].tolist() == ["ok", "ok", "failed"]
    for inputs, cores, said in (
        ("scans", 1, "2 of 3"),
        ("scans", 2, "2 of 3"),
        ("scans/odd.png", 2, "0 of 1"),
    ):
        done = command(
            "segment",
            inputs,
            "--method",
            "cyst-fcm",
            "--cores",
            cores,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
        )
        assert done.returncode == 1 and f"Segmented {said}" in done.stdout
        assert "odd.png: the process crashed" in done.stderr


def test_damaged_compiled_code_is_made_again(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from fuzzyseg.stages.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
        "print(twice(21), sum(twice.compiled.stats.cache_hits.values()))"
    )

    def call():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, "loop.py"], cwd=tmp_path, env=environment, text=True
        ).strip()

    call()
    for suffix, harm in (("nbi", lambda data: data[:20]), ("nbc", zlib.compress)):
        (path,) = tmp_path.glob(f"cache/*/*.{suffix}")
        path.write_bytes(harm(path.read_bytes()))
        assert call() == "42 0"
    assert call() == "42 1"


@pytest.mark.parametrize(
    "level", ["[{0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}, {0}, {0}]}}"]
)
def test_nested_aliases_are_refused(tmp_path, level):
    lines = ["a0: &a0 {x: 1}", *(f"a{n}: &a{n} {level.format(f'*a{n - 1}')}" for n in range(1, 30))]
    (tmp_path / "bomb.yaml").write_text("\n".join(lines))
    assert "more than 200,000 values" in run(tmp_path / "bomb.yaml", status=2, timeout=20)
