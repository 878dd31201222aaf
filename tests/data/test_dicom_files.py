import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom.encaps import encapsulate
from pydicom.uid import (
    JPEG2000MC,
    MPEG4HP41,
    BasicTextSRStorage,
    DeflatedExplicitVRLittleEndian,
    HTJ2KLossless,
    JPEGBaseline8Bit,
    JPEGExtended12Bit,
    JPEGLosslessSV1,
    RLELossless,
)
from sample_files import (
    DISC,
    PICTURE,
    SECRETS,
    assert_shows,
    cases_of,
    item,
    save,
    save_clip,
    save_dicom,
    save_series,
)

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.grey import to_image
from fuzzyseg.data.listing import series
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.sheets import write_sheet
from fuzzyseg.errors import InputError

VOLUME = np.stack([PICTURE.astype(np.uint16) * gain for gain in (1, 2, 3)])


def region(left, top, right, bottom, kind=1, cm=0.02):
    return item(
        **{"RegionSpatialFormat": kind, "RegionDataType": 1, "PhysicalDeltaX": cm, "PhysicalDeltaY": cm / 2},
        **{"RegionLocationMinX0": left, "RegionLocationMinY0": top, "PhysicalUnitsXDirection": 3},
        **{"RegionLocationMaxX1": right, "RegionLocationMaxY1": bottom, "PhysicalUnitsYDirection": 3},
    )


@pytest.mark.parametrize(
    ("regions", "box", "spacing"),
    [
        ([region(4, 3, 29, 19), region(0, 20, 39, 23, kind=4)], (4, 3, 30, 20), (0.1, 0.2)),
        ([region(4, 3, 40, 24)], (4, 3, 40, 24), (0.1, 0.2)),
        ([region(2, 3, 19, 19), region(20, 5, 37, 21, cm=0.03)], (2, 3, 38, 22), None),
        ([region(4, 3, 79, 19)], None, None),
    ],
)
def test_ultrasound_regions(tmp_path, regions, box, spacing):
    path = save_dicom(tmp_path / "a.dcm", Modality="US", SequenceOfUltrasoundRegions=regions)
    (case,) = cases_of(path)
    assert (case.region, case.spacing, case.modality) == (box, spacing, "US")
    assert cases_of(path, spacing=(1, 2))[0].spacing == (1, 2)


def test_regions_outrank_pixel_spacing_and_a_colour_box_is_no_view(tmp_path):
    regions = [region(10, 6, 20, 15), region(4, 3, 29, 19)]
    regions[0].RegionDataType = 2
    (case,) = cases_of(
        save_dicom(tmp_path / "a.dcm", SequenceOfUltrasoundRegions=regions, PixelSpacing=[1, 1])
    )
    assert (case.region, case.spacing, case.views) == ((4, 3, 30, 20), (0.1, 0.2), None)


@pytest.mark.parametrize("colour", ["MONOCHROME1", "MONOCHROME2"])
def test_an_inverse_presentation_shape_inverts_once(tmp_path, colour):
    (case,) = cases_of(save_dicom(tmp_path / "a.dcm", 255 - PICTURE, colour, PresentationLUTShape="INVERSE"))
    np.testing.assert_array_equal(case.image, to_image(PICTURE))


def packed(path, pixels, syntax, stream, colour="MONOCHROME2", **attributes):
    dataset = pydicom.dcmread(
        save_dicom(path, pixels, "RGB" if colour != "MONOCHROME2" else colour, **attributes)
    )
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = syntax, colour
    dataset.PixelData = encapsulate([stream], fragments_per_frame=2)
    dataset["PixelData"].is_undefined_length = True
    dataset.save_as(path)
    return path


@pytest.mark.parametrize(
    ("pixels", "colour"),
    [
        (VOLUME[2], "MONOCHROME2"),
        (VOLUME[2].astype(np.int16) - 300, "MONOCHROME2"),
        (np.dstack(VOLUME // 3).astype(np.uint8), "YBR_RCT"),
    ],
)
def test_htj2k(tmp_path, pixels, colour):
    stream = imagecodecs.htj2k_encode(pixels, reversible=True, **({"rgb": True} if pixels.ndim == 3 else {}))
    (case,) = cases_of(packed(tmp_path / "a.dcm", pixels, HTJ2KLossless, stream, colour))
    np.testing.assert_array_equal(case.image, to_image(pixels))


def test_dicom_video_is_read_and_an_unknown_encoding_is_not_called_damaged(tmp_path):
    frames, path = save_clip(tmp_path / "a.mp4"), tmp_path / "a.dcm"
    stream = (tmp_path / "a.mp4").read_bytes()
    cases = cases_of(packed(path, frames, MPEG4HP41, stream, "YBR_PARTIAL_420"))
    assert_shows(cases, frames)
    with pytest.raises(InputError, match="truncated"):
        cases_of(packed(path, frames, MPEG4HP41, stream[:900], "YBR_PARTIAL_420"))
    with pytest.raises(InputError, match=r"DICOM in JPEG 2000 Part 2.* is unsupported"):
        cases_of(packed(path, PICTURE, JPEG2000MC, stream))


def test_palette_colour(tmp_path):
    tables = {}
    for colour in ("Red", "Green", "Blue"):
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tables[f"{colour}PaletteColorLookupTableData"] = (
            (np.arange(255, -1, -1) * 257).astype("<u2").tobytes()
        )
    (case,) = cases_of(save_dicom(tmp_path / "a.dcm", 255 - PICTURE, "PALETTE COLOR", **tables))
    np.testing.assert_array_equal(case.image, to_image(PICTURE))


def test_compressed_files_and_one_without_a_preamble(tmp_path):
    packed, deflated, bare = (pydicom.dcmread(save_dicom(tmp_path / name)) for name in "abc")
    packed.compress(RLELossless)
    packed.save_as(tmp_path / "a")
    deflated.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    deflated.save_as(tmp_path / "b")
    pydicom.Dataset(bare).save_as(tmp_path / "c", implicit_vr=True, little_endian=True)
    assert b"DICM" not in (tmp_path / "c").read_bytes()
    images = [case.image for entry in list_entries(folder=tmp_path) for case in read_cases(entry)]
    np.testing.assert_array_equal(images, [to_image(PICTURE)] * 3)


@pytest.mark.parametrize(
    ("syntax", "pixels", "options"),
    [
        (JPEGBaseline8Bit, PICTURE, {}),
        (JPEGExtended12Bit, VOLUME[2] * 6, {"bitspersample": 12}),
        (JPEGLosslessSV1, VOLUME[2] * 100, {"lossless": True, "bitspersample": 16}),
    ],
)
def test_jpeg_is_decoded_and_a_damaged_header_does_not_end_the_process(tmp_path, syntax, pixels, options):
    path = save_dicom(tmp_path / "a.dcm", pixels, BitsStored=options.get("bitspersample", 8))
    dataset, jpeg = pydicom.dcmread(path), imagecodecs.jpeg8_encode(pixels, level=100, **options)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([jpeg])
    dataset.save_as(path)
    assert np.abs(cases_of(path)[0].image.astype(int) - to_image(pixels)).max() <= 3 * (
        "lossless" not in options
    )
    path.write_bytes(path.read_bytes().replace(jpeg[:40], jpeg[:4] + bytes(36)))
    with pytest.raises(InputError, match="not readable as DICOM in JPEG"):
        cases_of(path)


def test_a_series_is_ordered_by_position_and_shares_one_window(tmp_path):
    files = save_series(tmp_path / "brain", VOLUME)
    last = pydicom.dcmread(files[2])
    last.update({"PixelData": VOLUME[0].tobytes(), "RescaleSlope": 3, "RescaleIntercept": 0})
    last.save_as(files[2])
    (entry,) = list_entries(folder=tmp_path)
    cases = list(read_cases(entry))
    assert [(case.name, case.spacing, case.slice_mm) for case in cases] == [
        (f"brain_{number}", (0.5, 0.8), 2.5) for number in (1, 2, 3)
    ]
    np.testing.assert_array_equal(np.vstack([case.image for case in cases]), to_image(np.vstack(VOLUME)))


def test_a_series_with_a_gap_is_no_volume(tmp_path):
    save_series(tmp_path, [PICTURE] * 4)[1].unlink()
    assert [case.slice_mm for case in read_cases(*list_entries(folder=tmp_path))] == [None] * 3


def test_a_localiser_has_a_stack_for_each_direction(tmp_path):
    save_series(tmp_path, VOLUME, prefix="A")
    save_series(tmp_path, VOLUME[:2], prefix="B", axes=(0, 1, 0, 0, 0, -1))
    assert [len(entry.files) for entry in list_entries(folder=tmp_path)] == [3, 2]


def test_what_stands_alone(tmp_path):
    for name in "ab":
        save_dicom(tmp_path / f"no-series-{name}.dcm", PatientID=name)
        save_dicom(tmp_path / f"still-{name}.dcm", Modality="US", SeriesInstanceUID="1.2.3", PatientID="b")
    save_dicom(tmp_path / "unknown.dcm", PatientID="")
    (tmp_path / "cut.dcm").write_bytes((tmp_path / "unknown.dcm").read_bytes()[:380])
    report = item(SOPClassUID=BasicTextSRStorage, SOPInstanceUID="1.2.4")
    report.save_as(tmp_path / "report.dcm", implicit_vr=True, enforce_file_format=True)
    patients = {entry.case: entry.patient for entry in list_entries(folder=tmp_path)}
    a, b = patients["no-series-a"], patients["no-series-b"]
    assert len({a, b, ""}) == 3
    assert patients == {
        "no-series-a": a,
        "no-series-b": b,
        "still-a": b,
        "still-b": b,
        "unknown": "",
        "cut": "",
    }


def test_slices_with_their_own_masks(tmp_path):
    save_series(tmp_path, VOLUME)
    save(tmp_path / "IM2_mask.png", DISC)
    assert [(e.case, len(e.masks)) for e in list_entries(folder=tmp_path)] == [
        ("IM1", 0),
        ("IM2", 1),
        ("IM3", 0),
    ]


def test_several_series_in_a_folder_survive_a_sheet(tmp_path):
    save_series(tmp_path / "scans/one", VOLUME)
    save_series(tmp_path / "scans/two", VOLUME, series=2, prefix="A")
    save_series(tmp_path / "scans/two", VOLUME[:2], series=3, prefix="B")
    entries = list_entries(folder=tmp_path / "scans")
    assert [(entry.case, len(entry.files)) for entry in entries] == [("A3", 3), ("B2", 2), ("one", 3)]
    sheet = tmp_path / "samples.csv"
    write_sheet(entries, sheet)
    assert list_entries(samples=sheet) == entries
    assert not any(secret in sheet.read_text() for secret in SECRETS)
    sheet.write_text("image,frame\nscans/one,2\nscans/one,3\n")
    cases = [case for entry in list_entries(samples=sheet) for case in read_cases(entry)]
    assert [(case.name, case.slice_mm) for case in cases] == [
        ("one_2", None),
        ("one_3", None),
    ]
    sheet.write_text("image\nscans/two\n")
    with pytest.raises(InputError, match="holds 2 DICOM series"):
        list_entries(samples=sheet)


def test_headers_are_cached_without_identifiers(tmp_path, monkeypatch):
    files = save_series(tmp_path / "scans", VOLUME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    arguments = {"folder": tmp_path / "scans"}
    entries = list_entries(**arguments)
    (record,) = (tmp_path / "cache/fuzzyseg/headers").iterdir()
    assert not any(secret in record.read_text() for secret in SECRETS)
    with monkeypatch.context() as patch:
        patch.delattr(series, "describe")
        assert list_entries(**arguments) == entries
    save_dicom(files[0], SeriesInstanceUID="1.2.5")
    assert len(list_entries(**arguments)) == 2


def test_errors_and_warnings_quote_no_header(tmp_path, recwarn):
    path = save_dicom(tmp_path / "a.dcm", RescaleSlope="1234567")
    path.write_bytes(path.read_bytes().replace(b"1234567", b"ID-4711"))
    with pytest.raises(InputError, match=r"a\.dcm") as error:
        cases_of(path)
    assert "ID-4711" not in str(error.value) and not recwarn


def test_real_files(real_data):
    cases = {entry.case: list(read_cases(entry)) for entry in entries_from_paths([real_data / "formats"])}
    assert {name: len(found) for name, found in cases.items() if len(found) > 1} == {
        **{"emri_small": 10, "examples_ybr_color": 30, "mr-series": 6, "brain1_image": 25},
        **dict.fromkeys("14579", 35),
    }
    first = {name: found[0] for name, found in cases.items()}
    for one, other in [("US1_UNCR", "US1_J2KR"), *(("1", name) for name in "4579")]:
        np.testing.assert_array_equal(first[one].image, first[other].image)
    assert first["OBXXXX1A"].region == (120, 60, 800, 519)
    assert first["OBXXXX1A"].spacing == pytest.approx((0.2623, 0.2623), abs=1e-4)
    assert first["JPGLosslessP14SV1_1s_1f_8b"].spacing == pytest.approx((0.2548, 0.2548), abs=1e-4)
    assert [first[name].spacing for name in ("examples_ybr_color", "emri_small", "US1_UNCR")] == [None] * 3
    assert first["examples_ybr_color"].region is None
