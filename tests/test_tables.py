import json
import math
import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
from sample_files import save_dicom
from workbench import run_here, save, scan, study, table

from fuzzyseg.evaluation.formats import Shown, to_csv
from fuzzyseg.evaluation.latex import to_latex
from fuzzyseg.evaluation.layout import arranged, to_markdown

PLUGIN = """
def invert(image):
    return 255 - image

def picky(mask, original, *, limit: int = 0):
    if original[0, 0] == limit:
        raise ValueError("not this one")
    return mask
"""


def predicted(folder, outcomes, extra="", modality="", **experiment):
    """A case for each pair of truth and prediction: a lesion `here` or `there`, or `none`."""
    here = scan()[1]
    masks = {"here": here, "there": np.roll(here, 40, axis=0), "none": here & False}
    save_dicom(folder / "scans" / "image.dcm", scan()[0], Modality=modality, PatientID="")
    for name, mask in masks.items():
        save(folder / "scans" / f"{name}.png", mask)
    rows = ["case,image,mask,patient,site"]
    for number, (truth, prediction) in enumerate(outcomes):
        rows.append(f"c{number},scans/image.dcm,{f'scans/{truth}.png' if truth else ''},,{'ab'[number % 2]}")
        save(folder / "perfect" / f"c{number}.png", masks[truth or "none"])
        if prediction:
            save(folder / "tool" / f"c{number}.png", masks[prediction])
    (folder / "s.csv").write_text("\n".join(rows) + extra)
    methods = {name: {"predictions": name} for name in ("tool", "perfect")}
    run_here(study(folder, 0, methods, experiment, {"samples": "s.csv"}), status=bool(extra))


def test_kims_counts_give_kims_table(tmp_path):
    predicted(tmp_path, [("here", "here")] * 86 + [("here", "there")] * 4, modality="US")
    figures = table(tmp_path, "correctness").set_index("measure").loc[["correct", "incorrect", "accuracy"]]
    assert figures["tool"].astype(float).tolist() == [86, 4, 95.6]
    assert figures["Kim et al. FCM (published, private data)"].tolist() == [86, 4, 95.6]
    assert figures["Kim et al. ART2 (published, private data)"].tolist() == [80, 10, 88.9]
    comparison = table(tmp_path, "comparisons").set_index("measure").loc["correct"]
    assert (comparison["difference"], comparison["p"]) == pytest.approx((-4 / 90, 0.125))
    assert table(tmp_path, "answers")[["leader", "supported"]].iloc[0].tolist() == ["perfect", "no"]


def test_vianney_kinanis_counts_give_their_table(tmp_path):
    found = [("here", "here")] * 20 + [("here", "there")] * 12
    predicted(
        tmp_path,
        [*found, ("here", "none"), *[("none", "here")] * 2, *[("none", "none")] * 40],
        modality="MR",
        split_by="Site",
    )
    figures = table(tmp_path, "diagnosis").set_index("method").round(2)
    for method in ("tool", "Vianney-Kinani et al."):
        row = figures.loc[method, ["tp", "fn", "fp", "tn", "sensitivity", "specificity", "accuracy"]]
        assert row.tolist() == [32, 1, 2, 40, 0.97, 0.95, 0.96]
    assert figures.loc["tool", "tp_on_lesion"] == 20
    assert table(tmp_path, "summary")["dice"].tolist() == pytest.approx([20 / 33, 1])
    assert table(tmp_path, "answers")["supported"].tolist() == ["yes"]
    assert table(tmp_path, "summary-by-site").groupby("by_site")["cases"].max().to_dict() == {
        "a": 38,
        "b": 37,
    }


def test_missing_unlabelled_and_unreadable_cases(tmp_path):
    save(tmp_path / "cut.png", scan()[0])
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:300])
    predicted(
        tmp_path,
        [("here", "here"), ("here", None), ("none", None), (None, "here")],
        "\nc4,cut.png,scans/here.png,,a",
    )
    cases = table(tmp_path, "cases").query("method == 'tool'")
    assert cases["status"].tolist() == ["ok", "missing", "missing", "ok", "unreadable"]
    assert cases["hd95"].tolist() == pytest.approx([0, 160, *[math.nan] * 3], nan_ok=True)
    summary = table(tmp_path, "summary").iloc[0]
    assert summary[["cases", "dice", "missing", "unlabelled", "unreadable"]].tolist() == [4, 0.5, 2, 1, 1]
    assert table(tmp_path, "diagnosis").iloc[0][["tp", "fn", "fp", "tn", "unreadable"]].tolist() == [
        1,
        1,
        1,
        0,
        1,
    ]


def test_an_undefined_rate_is_neither_zero_nor_one(tmp_path):
    predicted(tmp_path, [("here", "here")])
    assert table(tmp_path, "summary")["specificity"].isna().all()
    assert "undefined" in (tmp_path / "results/e/diagnosis.md").read_text()


def test_a_users_stage_plugs_in_and_its_failure_counts_as_wrong(tmp_path):
    study(tmp_path, 3)
    image = scan(1)[0]
    image[0, 0] = 0
    save(tmp_path / "scans" / "c1.png", image)
    (tmp_path / "my_stages.py").write_text(PLUGIN)
    run_here(study(tmp_path, 3, {"mine": {"preset": "cyst-fcm", "refine": "my_stages.py:picky"}}))
    cases = table(tmp_path, "cases")
    assert cases["correct"].tolist() == ["yes", "no", "yes"]
    assert (
        cases.loc[1, ["status", "dice"]].tolist() == ["failed", 0]
        and "not this one" in cases.loc[1, "message"]
    )


def test_a_users_preprocessing_reaches_the_clustering(tmp_path):
    save(tmp_path / "scans" / "a.png", 255 - scan()[0])
    save(tmp_path / "scans" / "a_mask.png", scan()[1])
    (tmp_path / "negative.py").write_text(PLUGIN)
    run_here(study(tmp_path, methods={"m": {"preset": "cyst-fcm", "preprocess": "negative.py:invert"}}))
    assert table(tmp_path, "cases").loc[0, "dice"] > 0.9


def test_seeds_mark_a_run_as_assisted(tmp_path):
    (tmp_path / "seeds.csv").write_text("case,seed_x,seed_y\nc0,64,36\nc1,900,36\n")
    methods = {"cyst-fcm": {}, "unaided": {"preset": "cyst-fcm", "assisted": False}}
    run_here(study(tmp_path, 3, methods, dataset={"folder": "scans", "seeds": "seeds.csv"}))
    assert table(tmp_path, "summary")["assisted"].tolist() == ["partly", "no"]
    assert "lies outside the image of 128 x 96" in table(tmp_path, "cases").loc[1, "message"]
    assert "Assisted by a person: cyst-fcm." in table(tmp_path, "answers").loc[0, "answer"]


def test_verdicts_decide_and_lapse_with_their_mask(tmp_path):
    run_here(study(tmp_path, 4))
    masks = table(tmp_path, "cases")[["dataset", "case", "mask_id"]]
    for reader, verdicts in {
        "ann": ["correct", "incorrect", "correct", ""],
        "bo": ["correct", "incorrect", "incorrect", ""],
    }.items():
        masks.assign(verdict=verdicts).to_csv(tmp_path / f"{reader}.csv", index=False)
    config = study(tmp_path, 4, experiment={"verdicts": ["ann.csv", "bo.csv"]})
    assert run_here(config) == {"tables": 1}
    assert table(tmp_path, "cases")["correct"].fillna("").tolist() == ["yes", "no", "", ""]
    assert table(tmp_path, "readers").iloc[-1][["agreement", "kappa"]].tolist() == pytest.approx([2 / 3, 0.4])
    save(tmp_path / "scans" / "c0.png", scan(9)[0])
    run_here(config)
    assert table(tmp_path, "cases")["correct"].fillna("").tolist() == ["", "no", "", ""]
    assert table(tmp_path, "readers")["lapsed"].tolist()[:2] == [1, 1]


def test_a_sweeps_best_point_is_reported_by_cross_validation(tmp_path):
    run_here(study(tmp_path, 6, {"m": {"preset": "cyst-fcm", "sweep": {"refine.knots": [4, 32]}}}))
    selection = table(tmp_path, "selection").iloc[0]
    assert selection[["best", "folds_agreeing"]].tolist() == ["m[refine.knots=32]", selection["folds"]]
    assert selection["cross_validated"] == pytest.approx(table(tmp_path, "summary")["dice"].max())


def test_no_patient_is_scored_by_a_model_that_saw_them(tmp_path):
    methods = {name: {"preset": "edges-gnf", "edges": {"model": name}} for name in ("folded", "whole")}
    models = {"folded": {"use": "gnf", "datasets": "d", "folds": 2}, "whole": {"use": "gnf", "datasets": "d"}}
    ran = run_here(study(tmp_path, 0, methods, dataset={"phantoms": "edges", "count": 4}, models=models))
    assert ran["train"] == 3
    summary = table(tmp_path, "summary")
    assert summary[["cases", "seen", "synthetic"]].to_numpy().tolist() == [[4, 0, "yes"], [0, 4, "yes"]]
    assert summary["f"].notna().tolist() == [True, False]
    assert table(tmp_path, "seen")["f"].notna().tolist() == [True]
    assert json.loads((tmp_path / "results/models/whole.json").read_text())


def test_a_volume_is_linked_and_scored_in_three_dimensions(tmp_path):
    image, mask = scan()
    plain = np.where(mask, image[::-1], image)
    volumes = {
        "v": [plain, image, image, image, plain, image, plain],
        "v_mask": [mask & (0 < k < 4) for k in range(7)],
    }
    (tmp_path / "scans").mkdir()
    for name, slices in volumes.items():
        voxels = np.array(slices, np.uint8).T[::-1, ::-1]
        nibabel.save(
            nibabel.Nifti1Image(voxels, np.diag([0.5, 0.5, 2, 1])), tmp_path / "scans" / f"{name}.nii.gz"
        )
    run_here(study(tmp_path, 0, {"m": {"preset": "cyst-fcm", "label": {"smallest": 0.03}}}))
    assert table(tmp_path, "cases")["detected"].tolist() == ["no", "yes", "yes", "yes", "no", "no", "no"]
    volume = table(tmp_path, "volumes").iloc[0]
    assert volume["reference_ml"] == pytest.approx(3 * mask.sum() * 0.5 / 1000)
    assert volume["volume_ml"] == pytest.approx(volume["reference_ml"], rel=0.1)
    assert volume["dice_3d"] > 0.9 and volume["hd95_3d"] <= 1
    assert table(tmp_path, "diagnosis").iloc[0][["tp", "fn", "fp", "tn"]].tolist() == [1, 0, 0, 0]

    (tmp_path / "theirs").mkdir()
    shutil.copy(tmp_path / "scans" / "v_mask.nii.gz", tmp_path / "theirs" / "v.nii.gz")
    run_here(study(tmp_path, 0, {"m": {"predictions": "theirs"}}))
    assert table(tmp_path, "volumes")[["dice_3d", "hd95_3d"]].iloc[0].tolist() == [1, 0]
    assert table(tmp_path, "volumes")["status"].tolist() == ["ok"]
    (tmp_path / "theirs" / "v.nii.gz").unlink()
    run_here(tmp_path / "study.yaml")
    assert table(tmp_path, "volumes")[["status", "dice_3d"]].iloc[0].tolist() == ["missing", 0]


def test_size_agreement_is_bland_and_altmans(tmp_path):
    run_here(study(tmp_path, 5))
    cases = table(tmp_path, "cases")
    differences = cases["area_px"] - cases["reference_area_px"]
    row = table(tmp_path, "sizes").set_index("size").loc["area_px"]
    assert (row["bias"], row["upper_limit"]) == pytest.approx(
        (differences.mean(), differences.mean() + 1.96 * differences.std())
    )


def test_halves_share_no_patient(tmp_path):
    study(tmp_path, 1)
    (tmp_path / "s.csv").write_text(
        "case,image,patient\n" + "".join(f"c{n},scans/c0.png,p{n // 2}\n" for n in range(16))
    )
    datasets = {half: {"samples": "s.csv", "half": half} for half in ("first", "second")}
    run_here(study(tmp_path, experiment={"datasets": list(datasets)}, datasets=datasets))
    cases = table(tmp_path, "cases")
    assert len(cases) == 16 and cases["dataset"].nunique() == 2
    assert cases.groupby("patient")["dataset"].nunique().max() == 1


def test_users_text_stays_text():
    assert to_csv(pd.DataFrame({"=a": ["=1+1", "-x"], "n": [-1.5, 2]})) == "'=a,n\n'=1+1,-1.5\n'-x,2\n"
    shown = arranged("t", Shown("50% & more", ["a_b"], [[r"[x] <i>|\input{y}"]]))
    assert r"| \[x\] \<i\>\|\\input{y} |" in to_markdown(shown)
    assert r"{[}x] \textless{}i\textgreater{}\textbar{}\textbackslash{}input\{y\} " in to_latex(shown, "e")
    assert r"50\% \& more}\label{tab:e-t}" in to_latex(shown, "e")
