import csv
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.cells import as_text, from_text, read_table
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.listing.sheets import write_sheet
from fuzzyseg.errors import InputError

CLEAN = """case,image,mask,patient,lesion,spacing_mm,cyst_like
007,in/a.png,in/m.png|in/n.png,NA,yes,0.25,yes
NA,in/é.png,,007,no,,no
"""
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace("0.25", "0,25"),
    "headings": CLEAN.replace("case,image", " Case , IMAGE").replace("spacing_mm", "Spacing mm"),
    "title": "Wrist study, 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "windows paths": CLEAN.replace("in/", ".\\IN\\"),
    "mac accents": CLEAN.replace("é", "e\u0301"),
    "truths": CLEAN.replace(",yes,", ",TRUE,").replace(",no,", ",0,"),
    "from r": CLEAN.replace(",,", ",NA,"),
    "wide digits": CLEAN.replace("0.25", "０．２５"),
    "spaces": CLEAN.replace(",", ", ").replace("|", " | "),
}


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.png", "é.png", "m.png", "n.png", "a.nii", "a_1.png"):
        (tmp_path / "in" / name).touch()

    def listed(text, **arguments):
        (tmp_path / "s.csv").write_bytes(text.encode())
        return list_entries(samples=tmp_path / "s.csv", **arguments)

    return listed


def test_a_clean_sheet(listed, tmp_path):
    a, e, m, n = (str(tmp_path / "in" / f"{name}.png") for name in "aémn")
    assert listed(CLEAN) == [
        Entry("007", (a,), (m, n), "NA", True, (0.25, 0.25), columns={"cyst_like": "yes"}),
        Entry("NA", (e,), (), "007", False, columns={"cyst_like": "no"}),
    ]


@pytest.mark.parametrize("form", SAVED)
def test_sheets_as_people_save_them(listed, form):
    assert listed(SAVED[form]) == listed(CLEAN)


def test_a_workbook(listed, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet()
    for row in (["Wrist study"], [], CLEAN.split("\n")[0].title().split(",")):
        sheet.append(row)
    sheet.append([7, "in/a.png", "in/m.png|in/n.png", "NA", True, 0.25, "yes", None, "a remark"])
    sheet.append(["NA", "in/é.png", None, "007", 0.0, None, "no"])
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "s.xlsx")
    assert list_entries(samples=tmp_path / "s.xlsx") == listed(CLEAN)


def test_one_patient_however_it_is_entered(listed, tmp_path):
    entries = listed("image,patient\nin/a.png,P é\nin/m.png,P\xa0e\u0301\n")
    assert [entry.patient for entry in entries] == ["P é"] * 2
    book = openpyxl.Workbook()
    for row in (["image", "patient"], ["in/a.png", "P é"], ["in/m.png"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.create_sheet("notes", 0).merge_cells("A2:A3")
    book.save(tmp_path / "s.xlsx")
    assert list_entries(samples=tmp_path / "s.xlsx") == entries


def test_a_real_workbook(real_data):
    (path,) = (real_data / "formats").glob("*.xlsx")
    rows = read_table(path, ["image_filename"])
    assert (len(rows), rows[0]["caseid"], rows[0]["pixel_size"], rows[0].number) == (256, "1", "0.0078125", 2)
    with pytest.raises(InputError, match=r"no column is headed 'image'.*image_filename"):
        list_entries(samples=path)


@pytest.mark.parametrize("spacing", ["0.1 x 0.2", "0,1×0,2 mm", "0.1 0.2", "0.1\\0.2", "0.1|0.2", "0.1, 0.2"])
def test_the_optional_columns(listed, spacing):
    (entry,) = listed(f"image;spacing_mm;frame;seed_x;seed_y;cluster\nin/a.nii;{spacing};3.0;10,6;0;2\n")
    assert (entry.case, entry.spacing, entry.frame, entry.seed, entry.cluster) == (
        "a_3",
        (0.1, 0.2),
        3,
        (11, 0),
        2,
    )


@pytest.mark.parametrize(
    ("where", "cases"),
    [
        ("{flag: yes}", "ab"),
        ("{flag: 'yes'}", "ab"),
        ("{Flag: 0}", "c"),
        ("{lesion: true, flag: yes}", "a"),
        ("{patient: 007}", "a"),
        ("{patient: 1}", "c"),
        ("{patient: [NA, '007']}", "ab"),
        ("{type: benign}", "ac"),
        ("{type: null}", "b"),
    ],
)
def test_where(listed, where, cases):
    sheet = (
        "case,image,patient,lesion,flag,type\n"
        "a,in/a.png,007,1,Yes,Benign\nb,in/a.png,NA,no,TRUE,\nc,in/a.png,1,Y,no,benign\nd,gone.png,2,,,other\n"
    )
    assert "".join(entry.case for entry in listed(sheet, where=yaml.safe_load(where))) == cases


def test_all_problems_come_at_once(listed):
    sheet = (
        "case,image,mask,lesion,spacing_mm,frame,seed_x,type\n"
        "a,gone.png,lost.png,maybe,-1,0,4,cyst\nA,in/a.png\n\nb,\nv,in/a.nii\nv_2,in/a.png\n,in/é.png\n,in/é.png\n"
        "t,s.csv\n"
    )
    with pytest.raises(InputError) as error:
        listed(sheet, where={"tpye": "cyst", "type": "solid"})
    expected = [
        *("did you mean 'type'", "'type' is never 'solid'", "row 2: the image", "row 2: the mask"),
        *("row 2: 'lesion'", "row 2: 'spacing_mm'", "row 2: 'frame'", "row 2: 'seed_x'"),
        *("row 3: the case 'A' is a duplicate of 'a' in row 2", "row 5: 'image' is empty"),
        *("row 7: the case 'v_2' is a duplicate of 'v'", "is already in row 8", "s.csv is unsupported"),
    ]
    for part, problem in zip(expected, error.value.problems, strict=True):
        assert part in problem and "s.csv" in problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "is empty"),
        (b"image\n", "lists no images"),
        (b"file,mask\na.png,b.png\n", "no column is headed 'image'"),
        (b"image,Mask,mask\na,b,c\n", "two columns are named 'mask'"),
        (b"image,spacing_mm\na.png,0,25\n", "row 2: more cells than headings"),
        (b'image,note\na.png,"big\nb.png,small\n', "row 2: a quotation mark is never closed"),
        ("image\né.png".encode("cp1252"), "not UTF-8"),
    ],
)
def test_unusable_sheets(tmp_path, text, cause):
    (tmp_path / "s.csv").write_bytes(text)
    with pytest.raises(InputError, match=cause):
        list_entries(samples=tmp_path / "s.csv")


def test_names_stay_inside_their_folder(listed):
    names = ["../../up", "/etc/x", "..", "a\\b", "ü" * 300, "ü" * 301]
    entries = listed("case,image\n" + "".join(f"{name},in/a.png\n" for name in names))
    for name in (entry.case for entry in entries):
        assert Path(name).name == name and name[0] != "." and "\\" not in name and len(name.encode()) <= 200
    assert [entry.case for entry in listed("image\nin/a.nii\nin/a_1.png\n")] == ["a_1", "in-a"]


def test_a_written_sheet_reads_back_and_holds_no_formula(tmp_path):
    files = [tmp_path / name for name in ("=1+1.png", "-a, 'b' \"c\";.png", " 腕.png", "@m.png")]
    for file in files:
        file.touch()
    a, b, c, mask = map(str, files)
    entries = [
        Entry("+b", (b,), (mask, a), "@p", True, (0.1, 0.2), 2, (0, 5), 2, 1, {"=note": "'=x"}),
        Entry("=1+1", (a,), columns={"=note": ""}),
        Entry("腕", (c,), lesion=False, spacing=(0.3, 0.3), columns={"=note": "-"}),
    ]
    for sheet in (tmp_path / "s.csv", tmp_path / "elsewhere/s.csv"):
        write_sheet(entries, sheet)
        assert list_entries(samples=sheet) == entries
        rows = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
        assert not any(cell.startswith((*"=+-@", "/")) for row in rows for cell in row)


@given(st.text("'=+-@\ta"))
def test_escaping_is_undone(text):
    assert from_text(as_text(text)) == text
    assert not as_text(text).startswith(tuple("=+-@\t"))
