"""Figures rest on the right masks and the same cases, and agree with each other."""

import re

import nibabel
import numpy as np
import pandas as pd
import pytest
from workbench import run, save, scan, study, table


def test_labels_pick_from_predictions_as_from_references(tmp_path):
    image, lesion = scan()
    labels = np.where(lesion, 2, np.arange(96)[:, None] > 60).astype(np.uint8)
    for name, classes in (("a", labels), ("only-oedema", labels % 2)):
        save(tmp_path / f"scans/{name}.png", image)
        save(tmp_path / f"scans/{name}_mask.png", classes)
        save(tmp_path / f"maps/{name}.png", classes)
        save(tmp_path / f"plain/{name}.png", (classes == 2).astype(np.uint8))
    for name, pixels in {
        "scans/v": image,
        "scans/v_mask": labels,
        "maps/v": labels,
        "plain/v": labels // 2,
    }.items():
        nibabel.Nifti1Image(np.dstack([pixels.T] * 2), np.eye(4)).to_filename(tmp_path / f"{name}.nii.gz")
    methods = {name: {"predictions": name} for name in ("maps", "plain")}
    run(study(tmp_path, 0, methods, dataset={"folder": "scans", "labels": [2]}))
    summary = table(tmp_path, "summary")
    assert summary[["dice", "specificity"]].to_numpy().tolist() == [[1, 1], [1, 1]]
    assert summary["dice_low"].isna().all()


def test_a_thick_line_is_mostly_false(tmp_path):
    rows = np.indices((96, 128))[0]
    save(tmp_path / "scans/a.png", scan()[0])
    save(tmp_path / "scans/a_mask.png", rows == 50)
    save(tmp_path / "thick/a.png", abs(rows - 50) <= 2)
    run(study(tmp_path, 0, {"m": {"predictions": "thick"}}, dataset={"folder": "scans", "truth": "edges"}))
    assert table(tmp_path, "cases").loc[0, ["precision", "recall", "f"]].tolist() == pytest.approx(
        [0.2, 1, 1 / 3]
    )


def test_an_answer_quotes_the_table_and_its_p_agrees_with_its_interval(tmp_path):
    study(tmp_path, 20)
    for number in range(20):
        mask = scan(number)[1]
        # Nearly always a little behind, and twice far ahead: ranks and means then tell different stories.
        for tool, shift in {"steady": 2, "erratic": 60 if number < 2 else 1, "poor": 14}.items():
            save(tmp_path / tool / f"c{number}.png", np.roll(mask, shift, 0))
    methods = {name: {"predictions": name} for name in ("poor", "erratic", "steady")}
    experiments = {"e": list(methods), "clear": ["poor", "steady"]}
    run(
        study(
            tmp_path,
            20,
            methods,
            experiments={k: {"datasets": "d", "methods": v} for k, v in experiments.items()},
        )
    )
    for name, supported in (("e", "no"), ("clear", "yes")):
        pairs, answer = table(tmp_path, "comparisons", name), table(tmp_path, "answers", name).iloc[0]
        assert (
            (pairs["p_holm"] < 0.05) == ((pairs["difference_low"] > 0) | (pairs["difference_high"] < 0))
        ).all()
        pair = pairs[
            (pairs["measure"] == "dice")
            & (pairs["method"] == answer["runner_up"])
            & (pairs["versus"] == "steady")
        ]
        quoted = re.search(
            r"(\S+) ahead of .*interval (\S+) to (\S+);.*p = (\S+)\)", answer["answer"]
        ).groups()
        expected = pair[["difference", "difference_high", "difference_low", "p_holm"]].iloc[0] * [
            -1,
            -1,
            -1,
            1,
        ]
        assert list(map(float, quoted)) == pytest.approx(expected.tolist(), abs=6e-4)
        assert answer["supported"] == supported == ("yes" if float(quoted[3]) < 0.05 else "no")
        assert answer["score"] == table(tmp_path, "summary", name)["dice"].max()


def test_a_method_that_saw_a_dataset_is_named_and_the_rest_share_their_cases(tmp_path):
    study(tmp_path, 9)
    for name, numbers in {"train": range(3), "d": range(2, 9)}.items():
        (tmp_path / f"{name}.csv").write_text(
            "image,mask\n" + "".join(f"scans/c{n}.png,scans/c{n}_mask.png\n" for n in numbers)
        )
    methods = {"own": {"preset": "edges-gnf", "edges": {"model": "own"}}, "edges-sobel": {}}
    config = study(
        tmp_path,
        9,
        methods,
        {"datasets": ["train", "d"], "figures": ["c0"]},
        datasets={name: {"samples": f"{name}.csv"} for name in ("train", "d")},
        models={"own": {"use": "gnf", "datasets": "train", "generations": 1}},
    )
    run(config)
    assert table(tmp_path, "summary")[["cases", "seen", "set_aside"]].to_numpy().tolist() == [
        *([0, 3, 0], [3, 0, 0], [6, 1, 0], [6, 0, 1])
    ]
    assert table(tmp_path, "summary-pooled")["cases"].tolist() == [0, 9]
    answers = table(tmp_path, "answers").set_index("dataset")["answer"]
    assert "own is left out, as it was trained on these patients" in answers["train"]
    assert "scored without 1 case of patients that own was trained on" in answers["d"]
    assert "in d, train" in answers["pooled"] and "own is left out" in answers["pooled"]
    assert "seen in training: own<" in next(tmp_path.glob("results/report/figures/e/*edges.svg")).read_text()


def test_an_image_that_two_datasets_list_is_pooled_once(tmp_path):
    study(tmp_path, 5)
    for name, numbers in {"a": range(3), "b": range(1, 5)}.items():
        (tmp_path / f"{name}.csv").write_text(
            "image,mask\n" + "".join(f"scans/c{n}.png,scans/c{n}_mask.png\n" for n in numbers)
        )
    datasets = {name: {"samples": f"{name}.csv"} for name in "ab"}
    run(study(tmp_path, experiment={"datasets": ["a", "b"]}, datasets=datasets))
    pooled, cases = table(tmp_path, "summary-pooled"), table(tmp_path, "cases").drop_duplicates("case")
    assert table(tmp_path, "summary")["cases"].tolist() == [3, 4] and pooled["cases"].tolist() == [5]
    assert pooled["dice"][0] == pytest.approx(cases["dice"].mean())


def test_published_figures_stand_only_beside_their_own_task(tmp_path):
    datasets = {kind: {"phantoms": kind, "count": 2} for kind in ("wrist", "brain")}
    experiments = {
        kind: {"datasets": kind, "methods": preset}
        for kind, preset in (("wrist", "cyst-fcm"), ("brain", "brain-fcm"))
    }
    run(study(tmp_path, 0, datasets=datasets, experiments=experiments))
    for kind, own, other in (("wrist", "Kim et", "Vianney"), ("brain", "Vianney", "Kim et")):
        tables = "".join(path.read_text() for path in (tmp_path / "results" / kind).glob("[!.]*.*"))
        assert own in tables and other not in tables
    assert "training" not in (tmp_path / "results/report.html").read_text()


def test_lapsed_verdicts_raise_no_rate_and_outlive_a_datasets_name(tmp_path):
    run(study(tmp_path, 5))
    review = table(tmp_path, "cases")[["dataset", "case", "mask_id"]].assign(
        verdict=["correct"] * 2 + ["incorrect"] * 3
    )
    review.assign(seed_x=[None] * 3 + [20, 20], seed_y=[None] * 3 + [80, 80]).to_csv(
        tmp_path / "ann.csv", index=False
    )
    methods = {"cyst-fcm": {}, "unaided": {"preset": "cyst-fcm", "assisted": False}}
    experiment = {"datasets": ["renamed"], "verdicts": ["ann.csv"]}
    config = study(
        tmp_path, 5, methods, experiment, datasets={"renamed": {"folder": "scans", "seeds": "ann.csv"}}
    )
    assert "2 results await a verdict" in run(config)
    figures = table(tmp_path, "correctness").set_index("measure").loc[["accuracy", "incorrect", "awaiting"]]
    assert figures[list(methods)].astype(float).to_numpy().tolist() == [[40, 40], [1, 3], [2, 0]]
    assert table(tmp_path, "summary")["assisted"].tolist() == ["partly", "no"]


@pytest.mark.parametrize(
    "use", [{"experiment": {"verdicts": "f.csv"}}, {"dataset": {"folder": "scans", "seeds": "f.csv"}}]
)
def test_a_file_that_fits_no_case_is_refused(tmp_path, use):
    row = {"dataset": "d", "case": "nobody", "mask_id": "m1", "verdict": "correct", "seed_x": 1, "seed_y": 1}
    pd.DataFrame([row]).to_csv(tmp_path / "f.csv", index=False)
    assert "f.csv: none of its cases is in d; the first is 'nobody'" in run(
        study(tmp_path, 1, **use), status=2
    )
