import re
import shutil
import subprocess

import pandas as pd
import pytest
from pages import AWKWARD
from workbench import run_here, save, scan, study

from fuzzyseg.evaluation.formats import Shown, show
from fuzzyseg.evaluation.layout import Column, arranged


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Long names, many methods, several datasets, a split, and a dataset without any lesion."""
    folder = tmp_path_factory.mktemp("printing")
    rows = ["image,mask,lesion,site"]
    for number in range(8):
        save(folder / f"scans/c{number}.png", scan(number)[0])
        save(folder / f"scans/c{number}_mask.png", scan(number)[1])
        site = AWKWARD.replace('"', '""') if number % 2 else "WWW" * 12
        rows.append(
            f'scans/c{number}.png,{f"scans/c{number}_mask.png,yes" if number < 6 else ",no"},"{site}"'
        )
    (folder / "s.csv").write_text("\n".join(rows), encoding="utf-8")
    sweep = {
        "preset": "cyst-fcm",
        "sweep": {"quantize.clusters": [4, 10], "stretch": ["triangle", "trapezoid"]},
    }
    datasets = {
        "a_long_name_of_a_dataset": {"samples": "s.csv"},
        "clear": {"samples": "s.csv", "where": {"lesion": "no"}},
    }
    options = {"datasets": list(datasets), "split_by": ["site"]}
    run_here(
        study(folder, 0, {"tuned": sweep, "cyst-paper": None, "cyst-art2": None}, options, datasets=datasets)
    )
    return folder / "results/e"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="install LaTeX to compile the tables")
def test_every_table_compiles_with_booktabs_alone_and_fits_its_page(folder, tmp_path):
    files = sorted(folder.glob("*.tex"))
    body = "\n".join(rf"\input{{{path}}}\clearpage" for path in files)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"", check=False
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert len(files) > 15 and not re.findall("Overfull.*|Float too large.*|.*multiply defined.*", log)
    assert (tmp_path / "paper.aux").read_text().count(r"\newlabel{tab:e-") == len(files) - 1
    assert {
        size for path in files for size in re.findall(r"fontsize{(\d+)|resizebox|scalebox", path.read_text())
    } == {"8"}


def test_readers_see_no_column_name_and_nothing_empty(folder):
    for path in set(folder.glob("*.md")) - {folder / "methods.md"}:
        heading, _, *rows = (
            re.split(r" ?(?<!\\)\| ?", line)[1:-1] for line in path.read_text().splitlines()[2:]
        )
        assert not any("_" in words for words in heading), path
        assert all(set(cells) - {"", "undefined"} for cells in zip(*rows, strict=True)), path
    assert "hd95_unit" in (folder / "summary.csv").read_text()


def test_a_wide_table_is_split_and_each_part_says_which_row_is_which():
    header = ["method", *(f"score_{number}" for number in range(9))]
    parts = arranged("t", Shown("", header, [["m", *["0.500 (0.400 to 0.600)"] * 9]])).parts(345)
    assert [[column.heading for column in part][:2] for part in parts] == [
        ["Method", f"Score {n}"] for n in (0, 4, 8)
    ]


def test_the_methods_paragraph_tells_data_settings_measures_tests_versions_and_citations(folder):
    text = (folder / "methods.md").read_text()
    for words in (
        "8 cases of 8 patients (6 with a lesion, 2 without)",
        "art2 (vigilance 0.1, clusters 16",
        "swept over quantize.clusters (4, 10)",
        "Dice was at least 0.5",
        "Holm's correction",
        "numpy 2.",
        "Kim et al., Efficient fuzzy image stretching",
    ):
        assert words in text
    assert "Rafiee" not in text and str(folder.parents[1]) not in text


def test_a_column_has_room_for_two_minus_signs():
    # TeX sets this interval 71.8 pt wide, in type of 8 points.
    assert Column("Difference", ["-0.079 (-0.171 to -0.009)"], False, True, False, False).width >= 71.8


def test_zero_has_no_sign_and_a_limit_near_it_keeps_its_own():
    table = pd.DataFrame({"bias": [-0.0002], "bias_low": [-0.0004], "bias_high": [-1e-12], "dice": [-1e-9]})
    assert show(table, "").rows == [["0.000 (-0.0004 to 0.000)", "0.000"]]


def test_a_share_keeps_its_decimals_beside_one_that_is_rounded_past_1():
    table = pd.DataFrame({"auc": [21 / 22, 1 + 2e-16], "auc_low": [0.81, 0.865], "auc_high": [0.994, 1.0]})
    assert show(table, "").rows == [["0.955 (0.810 to 0.994)"], ["1.000 (0.865 to 1.000)"]]
