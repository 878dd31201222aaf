"""Who is one patient, and in which half and fold."""

import os
import re

from sample_files import save_dicom
from workbench import command, everything_in, run, run_here, save, scan, study, table

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.patients import lot_of
from fuzzyseg.experiment.config.sections import Dataset
from fuzzyseg.experiment.plan.entries import in_half, in_part


def exams(folder, sheet, **patients):
    """A DICOM file and its mask for each case. A patient is an id, or an issuer and an id."""
    for case, patient in patients.items():
        issuer, _, number = patient.rpartition("/")
        image, mask = scan(ord(case[0]))
        save_dicom(folder / f"{case}.dcm", image, Modality="US", PatientID=number, IssuerOfPatientID=issuer)
        save(folder / f"{case}_mask.png", mask)
    (folder / sheet).write_text(
        "image,mask\n" + "".join(f"{case}.dcm,{case}_mask.png\n" for case in patients)
    )


def test_a_dicom_patient_is_the_same_in_every_dataset(tmp_path):
    exams(tmp_path, "train.csv", a="Anne-4711", b="Bert-4712", n="")
    exams(tmp_path / "far", "test.csv", c="C", d="D", e="Anne-4711", f="elsewhere/Anne-4711", n="")
    config = study(
        tmp_path,
        0,
        {"m": {"preset": "edges-gnf", "edges": {"model": "own"}}},
        datasets={"train": {"samples": "train.csv"}, "d": {"samples": "far/test.csv"}},
        models={"own": {"use": "gnf", "datasets": "train", "generations": 1}},
    )
    run(config)
    cases = table(tmp_path, "cases").set_index("case")
    assert cases["seen"].to_dict() == {"c": "no", "d": "no", "e": "yes", "f": "no", "n": "no"}
    assert cases["patient"].nunique() == 5
    assert b"Anne-4711" not in everything_in(tmp_path / "results")


def test_stand_ins_need_the_users_key_but_halves_do_not(tmp_path):
    exams(tmp_path / "scans", "unused.txt", **{letter: f"ID-{letter}" for letter in "bcdefghi"})
    listed = {}
    for home in ("here", "there"):
        elsewhere = os.environ | {"XDG_CONFIG_HOME": str(tmp_path / home)}
        assert command("init", "scans", "--out", home, cwd=tmp_path, env=elsewhere).returncode == 0
        listed[home] = set(re.findall(r"dicom-patient-\w+", (tmp_path / home / "samples.csv").read_text()))
    assert len(listed["here"] | listed["there"]) == 16

    def first_half(**source):
        return {entry.case: entry.patient for entry in in_half(list_entries(**source), "first")}

    before = first_half(folder=tmp_path / "scans")
    assert 0 < len(before) < 8
    assert (
        before
        == first_half(samples=tmp_path / "here/samples.csv")
        == first_half(samples=tmp_path / "there/samples.csv")
    )
    exams(tmp_path / "scans", "unused.txt", a="ID-a")
    after = first_half(folder=tmp_path / "scans")
    assert {case: after[case] for case in after.keys() - {"a"}} == before


def test_numbered_stand_ins_in_two_sheets_do_not_merge(tmp_path):
    exams(tmp_path, "unused.txt", a="A", b="B")
    save(tmp_path / "photo.png", scan()[0])
    (tmp_path / "1.csv").write_text("image,patient\na.dcm,dicom-patient-1\nphoto.png,dicom-patient-1\n")
    (tmp_path / "2.csv").write_text("image,patient\nb.dcm,dicom-patient-1\n")
    a, photo, b = (entry.patient for name in "12" for entry in list_entries(samples=tmp_path / f"{name}.csv"))
    assert a == photo != b


def test_a_new_patient_leaves_the_model_of_their_own_fold_as_it_is(tmp_path):
    methods = {"m": {"preset": "edges-gnf", "edges": {"model": "own"}}}
    config = study(
        tmp_path, 6, methods, models={"own": {"use": "gnf", "datasets": "d", "folds": 2, "generations": 1}}
    )
    run(config)
    before = set(tmp_path.glob("results/.fuzzyseg/trained/*"))
    save(tmp_path / "scans/a.png", scan(9)[0])
    run(config)
    assert (len(before), len(set(tmp_path.glob("results/.fuzzyseg/trained/*")) - before)) == (3, 2)


def test_a_file_whose_name_clashes_moves_nobody_to_the_other_half(tmp_path):
    def first_half():
        config = study(tmp_path, 0, dataset={"folder": "scans", "half": "first"})
        run_here(config)
        return {
            case.removeprefix("left-") for case in table(tmp_path, "cases")["case"] if "right" not in case
        }

    for number in range(12):
        save(tmp_path / f"scans/left/{number}.png", scan(number)[0])
    before = first_half()
    for number in range(12):
        save(tmp_path / f"scans/right/{number}.png", scan(number)[0])
    assert first_half() == before and 0 < len(before) < 12


def test_the_fifths_share_out_the_patients():
    entries = [Entry(str(number), (), lot=lot_of(str(number // 2))) for number in range(200)]
    first, rest = (
        {int(e.case) // 2 for e in in_part(entries, Dataset(fifths=own))} for own in ([1], [2, 3, 4, 5])
    )
    assert 10 < len(first) < 30 and first.isdisjoint(rest) and len(first | rest) == 100
