"""What a change reruns, and what it leaves alone."""

import os
import shutil

import numpy as np
import pytest
from workbench import outcome, run, run_here, save, scan, study, table

from fuzzyseg.cli import main
from fuzzyseg.experiment.plan import keys
from fuzzyseg.experiment.plan.shards import shard_count
from fuzzyseg.runner import resources
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import Reader, writing

CHAIN = ["load", "preprocess", "stretch", "quantize", "label", "refine", "measure", "score"]


def test_methods_share_their_common_jobs_and_a_second_run_does_nothing(tmp_path):
    config = study(
        tmp_path,
        3,
        {"cyst-art2": {}, "m": {"preset": "cyst-fcm", "sweep": {"refine.knots": [8, 32]}}, "cyst-fcm": {}},
    )
    assert run_here(config) == dict(
        zip([*CHAIN, "tables", "masks"], [1, 1, 1, 2, 2, 3, 3, 3, 1, 1], strict=True)
    )
    assert not run_here(config)


def test_a_setting_reruns_what_follows_it_and_can_be_taken_back(tmp_path):
    run_here(study(tmp_path, 3, {"m": "cyst-fcm"}))
    before = outcome(tmp_path / "results")
    changed = study(tmp_path, 3, {"m": {"preset": "cyst-fcm", "refine": {"knots": 5}}})
    assert run_here(changed).keys() == {"refine", "measure", "score", "tables", "masks"}
    assert outcome(tmp_path / "results") != before
    assert run_here(study(tmp_path, 3, {"m": "cyst-fcm"})) == {"tables": 1, "masks": 1}
    assert outcome(tmp_path / "results") == before


def test_one_image_reruns_one_shard(tmp_path):
    config, scans = study(tmp_path, 10, shard_size=4), tmp_path / "scans"
    assert run_here(config)["load"] == 4
    one_shard = dict.fromkeys([*CHAIN, "tables", "masks"], 1)
    save(scans / "new.png", scan(20)[0])
    assert run_here(config) == one_shard
    # Replaced by an older file, as unzip does.
    save(scans / "c3.png", scan(21)[0])
    os.utime(scans / "c3.png", (1e9, 1e9))
    assert run_here(config) == one_shard
    for name in ("c4.png", "c4_mask.png"):
        (scans / name).unlink()
    assert run_here(config) == one_shard
    assert "c4" not in set(table(tmp_path, "cases")["case"])
    assert not list((tmp_path / "results").rglob("c4.png"))


def test_shards_are_a_power_of_two_and_small_datasets_use_several_cores():
    counts = [shard_count(files, 0, 1000) for files in (1, 250, 251, 501, 1001, 8000, 8001, 100_000)]
    assert counts == [1, 1, 2, 4, 8, 8, 16, 128]
    assert [shard_count(40, megabytes * 2**20, 1000) for megabytes in (30, 100, 20_000)] == [1, 4, 32]
    assert shard_count(20, 15 * 2**20, 1000, 2**22) == 4


def test_the_last_shards_go_side_by_side(tmp_path):
    run(study(tmp_path, 30, shard_size=4), "--dry-run")
    plan = Results(tmp_path / "results").spec("plan")
    nodes = {node.rule: node for node in plan.nodes.values()}
    late, *_, early = sorted(plan.shards.values(), key=lambda shard: shard.bucket)
    order = [("pictures", late), ("score", early), ("load", early), ("load", late), ("score", late)]
    priorities = [resources.priority(nodes[rule], shard) for rule, shard in order]
    assert priorities == sorted(set(priorities), reverse=True)


def test_results_do_not_depend_on_shards_or_order(tmp_path):
    study(tmp_path, 7)
    outcomes = []
    for shard_size, numbers in ((1000, range(7)), (2, range(6, -1, -1))):
        rows = [f"scans/c{number}.png,scans/c{number}_mask.png,p{number // 2}" for number in numbers]
        (tmp_path / "s.csv").write_text("\n".join(["image,mask,patient", *rows]))
        config = study(
            tmp_path, 7, ["cyst-fcm", "cyst-art2"], dataset={"samples": "s.csv"}, shard_size=shard_size
        )
        run_here(config, tmp_path / str(shard_size))
        outcomes.append(outcome(tmp_path / str(shard_size)))
    assert outcomes[0] == outcomes[1]


def test_a_sheets_other_columns_rerun_only_the_tables(tmp_path):
    config = study(tmp_path, 1, dataset={"samples": "s.csv"})
    for site in ("north", "south"):
        (tmp_path / "s.csv").write_text(f"image,unit\nscans/c0.png,{site}\n")
        ran = run_here(config)
    assert ran == {"tables": 1}
    assert table(tmp_path, "cases")["sheet_unit"].tolist() == ["south"]


def test_moving_or_cleaning_reruns_nothing(tmp_path):
    run_here(study(tmp_path / "a", 2), pages=True)
    shutil.move(tmp_path / "a", tmp_path / "b")
    shutil.move(tmp_path / "b" / "results", tmp_path / "elsewhere")
    assert not run_here(tmp_path / "b" / "study.yaml", tmp_path / "elsewhere", pages=True)
    assert main(["clean", str(tmp_path / "elsewhere")]) == 0 and not list(tmp_path.rglob("*.shard"))
    assert not run_here(tmp_path / "b" / "study.yaml", tmp_path / "elsewhere", pages=True)


def test_a_code_key_follows_imports_and_ignores_comments(tmp_path):
    def key(stage, helper):
        (tmp_path / "stage.py").write_text(f"def f(mask):\n    import helper\n    return {stage}\n")
        (tmp_path / "helper.py").write_text(helper)
        keys.code_key.cache_clear()
        return keys.code_key(f"{tmp_path}/stage.py:f")

    assert key("mask", "A = 1") == key("mask  # why", "A=1\n\n")
    assert len({key("mask", "A = 1"), key("~mask", "A = 1"), key("mask", "A = 2")}) == 3


def test_a_removed_method_leaves_nothing_and_other_files_stay(tmp_path):
    results = tmp_path / "results"
    run_here(study(tmp_path, 2, ["cyst-fcm", "cyst-art2"], {"overlays": True}))
    (results / "e" / "masks" / "d" / "cyst-fcm" / "notes.txt").write_text("mine")
    run_here(study(tmp_path, 2))
    assert not [path for path in (results / "e").rglob("*") if "art2" in str(path.relative_to(results))]
    assert not (results / "e" / "comparisons.csv").exists() and not (results / "e" / "overlays").exists()
    run_here(study(tmp_path, 2, experiments={"other": {"datasets": "d", "methods": "cyst-pcm"}}))
    assert len(table(tmp_path, "cases")) == 2
    assert (results / "e" / "masks" / "d" / "cyst-fcm" / "notes.txt").read_text() == "mine"


def test_a_users_file_is_never_overwritten(tmp_path):
    mine = tmp_path / "results" / "e" / "summary.csv"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "summary.csv: fuzzyseg did not make this file" in run(study(tmp_path, 1), status=2)
    assert mine.read_text() == "mine"


def test_a_lost_or_cut_result_is_written_again(tmp_path):
    config, results = study(tmp_path, 2), tmp_path / "results"
    run_here(config)
    before = outcome(results)
    for harm in (
        (results / "e/masks/d/cyst-fcm/c0.png").unlink,
        lambda: (results / "e/cases.csv").write_text("data"),
    ):
        harm()
        assert run_here(config).total() == 1
        assert before.items() <= outcome(results).items()


@pytest.mark.parametrize("count", [0, 1, 256, 257, 1100])
def test_a_shard_gives_back_its_cases_in_any_order(tmp_path, count):
    with writing(tmp_path / "s") as store:
        for number in range(count):
            store.add({"number": number, "greys": np.full(3, number)})
    reader = Reader(tmp_path / "s")
    assert len(reader.index) == count and [one["number"] for one in reader.index] == list(range(count))
    for number in np.random.default_rng(0).permutation(count)[:50].tolist():
        assert reader.get(number, "greys").tolist() == [number] * 3


@pytest.mark.parametrize("harm", ["flip", "cut", "empty"])
def test_a_damaged_intermediate_is_named_and_then_made_again(tmp_path, harm):
    run_here(study(tmp_path, 2))
    (store,) = (tmp_path / "results").glob(".fuzzyseg/stages/preprocess/*")
    data = bytearray(store.read_bytes())
    data[500] ^= 1
    store.write_bytes({"flip": data, "cut": data[:-200], "empty": b""}[harm])
    config = study(tmp_path, 2, ["cyst-art2"])
    assert "intermediate file was damaged" in run(config, status=1)
    assert run_here(config)["preprocess"] == 1
    run_here(config, tmp_path / "fresh")
    assert outcome(tmp_path / "results") == outcome(tmp_path / "fresh")
