import struct
import subprocess
import sys
import zlib

import cv2
import nibabel
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from sample_files import DISC, PICTURE, cases_of, save, save_dicom, save_mat

from fuzzyseg.data.grey import to_image
from fuzzyseg.data.readers.formats import read_scan
from fuzzyseg.errors import InputError

EXPECTED = ((PICTURE.astype(int) - 30) * 3 + 1) // 2
WIDE = PICTURE.astype(np.uint16) * 257
RGB = np.dstack([PICTURE] * 3)
COLOUR = np.random.default_rng(1).integers(0, 256, (8, 8, 3)).astype(np.uint8)


def reversed_palette(path):
    picture = Image.fromarray(255 - PICTURE)
    picture.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    save(path, picture)


ENCODINGS = {
    "8.png": save,
    "16.png": lambda path: save(path, WIDE),
    "rgb.png": lambda path: save(path, RGB),
    "rgb16.png": lambda path: cv2.imwrite(str(path), np.dstack([WIDE] * 3)),
    "rgba.png": lambda path: save(path, Image.fromarray(PICTURE).convert("RGBA")),
    "la.png": lambda path: save(path, Image.fromarray(PICTURE).convert("LA")),
    "palette.png": reversed_palette,
    "png.jpg": lambda path: save(path, format="PNG"),
    "8.bmp": save,
    "rgb.BMP": lambda path: save(path, RGB),
    "palette.bmp": reversed_palette,
    "lzw.tif": lambda path: save(path, compression="tiff_lzw"),
    "palette.tif": reversed_palette,
    "big-endian.tif": lambda path: tifffile.imwrite(path, WIDE, byteorder=">"),
    "float.tiff": lambda path: save(path, (PICTURE / 255).astype(np.float32)),
    "white-is-0.tif": lambda path: tifffile.imwrite(path, 65535 - WIDE, photometric="miniswhite"),
    "planes.tif": lambda path: tifffile.imwrite(
        path, [PICTURE] * 3, photometric="rgb", planarconfig="separate"
    ),
    "8.dcm": save_dicom,
    "no-extension": lambda path: save_dicom(path, WIDE),
    "rgb.dcm": lambda path: save_dicom(path, RGB, "RGB"),
    "ybr.dcm": lambda path: save_dicom(
        path, np.dstack([PICTURE, *[np.full_like(PICTURE, 128)] * 2]), "YBR_FULL"
    ),
    "inverted.dcm": lambda path: save_dicom(path, 255 - PICTURE, "MONOCHROME1"),
    "rescaled.dcm": lambda path: save_dicom(
        path, -PICTURE.astype(np.int16), RescaleSlope=-2, RescaleIntercept=9
    ),
    "slice.nii.gz": lambda path: nibabel.Nifti1Image(PICTURE.T / 7, np.diag([-1, -1, 1, 1])).to_filename(
        path
    ),
    "cheng.mat": save_mat,
    "resaved.mat": lambda path: scipy.io.savemat(path, {"cjdata": {"image": PICTURE, "tumorMask": DISC}}),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_lossless_encoding_gives_the_same_greys(tmp_path, name):
    ENCODINGS[name](tmp_path / name)
    (case,) = cases_of(tmp_path / name)
    assert (case.name, case.slice_mm, case.image.dtype) == ("x", None, np.uint8)
    assert case.image.flags.c_contiguous
    np.testing.assert_array_equal(case.image, EXPECTED)
    np.testing.assert_array_equal(
        cases_of(tmp_path / name, window=(5, 90))[0].image, to_image(PICTURE, (5, 90))
    )


@pytest.mark.parametrize("name", [*ENCODINGS, "photo.jpg"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_truncated_file_is_named(tmp_path, name, kept):
    path = tmp_path / name
    ENCODINGS.get(name, save)(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=name):
        cases_of(path)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("interlaced", [False, True])
def test_png_pixels_are_those_that_pillow_reads(tmp_path, channels, interlaced):
    pixels = np.random.default_rng(channels).integers(0, 256, (19, 23, channels), np.uint8)
    # Adam7's passes, each by its first row and column and its steps.
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    parts = [pixels[y::down, x::across] for y, x, down, across in passes] if interlaced else [pixels]
    # Any bytes are valid under any of the five filters.
    data = b"".join(bytes([number % 5]) + row.tobytes() for part in parts for number, row in enumerate(part))
    header = struct.pack(">IIBB2xB", 23, 19, 8, {1: 0, 3: 2, 4: 6}[channels], interlaced)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(data), b"IEND")
    (path := tmp_path / "a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(
            struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks
        )
    )
    scan = read_scan([str(path)])
    assert not scan.bgr and np.array_equal(scan.values[0], Image.open(path))


def test_colours_give_the_same_luma_in_every_type(tmp_path):
    expected = to_image(COLOUR)
    luma = COLOUR @ [0.299, 0.587, 0.114]
    assert np.abs(expected - (luma - luma.min()) * 255 / np.ptp(luma)).max() < 2
    for same in (
        COLOUR / 255,
        (COLOUR / 255).astype(np.float32),
        COLOUR.astype(np.uint16) * 257,
        COLOUR.tolist(),
    ):
        np.testing.assert_array_equal(to_image(same), expected)
    for path in (
        save(tmp_path / "a.png", COLOUR),
        save(tmp_path / "b.png", Image.fromarray(COLOUR).quantize()),
        save_dicom(tmp_path / "c.dcm", COLOUR, "RGB"),
    ):
        np.testing.assert_array_equal(cases_of(path)[0].image, expected)


@given(st.integers(0, 200), st.integers(10, 55))
def test_ties_round_alike_in_float32(low, span):
    ramp = np.arange(low, low + span + 1, dtype=np.uint8)[None]
    np.testing.assert_array_equal(to_image(ramp / np.float32(255)), to_image(ramp))


@pytest.mark.parametrize("kind", ["i1", "u1", "u2", "i2", ">i2"])
@pytest.mark.parametrize("window", [None, (5, 90)])
def test_a_table_of_values_gives_the_greys_that_arithmetic_does(kind, window):
    limits = np.iinfo(kind)
    values = np.random.default_rng(0).integers(limits.min + 9, limits.max - 30, (300, 300))
    np.testing.assert_array_equal(to_image(values.astype(kind), window), to_image(values, window))


def test_odd_arrays():
    assert to_image([[np.nan, -np.inf, 1, 3, np.inf]]).tolist() == [[0, 0, 0, 255, 255]]
    assert to_image([[True, False]]).tolist() == [[255, 0]]
    assert to_image([[7]]).tolist() == to_image([[np.nan]]).tolist() == [[0]]
    assert to_image(np.array([[-32768, 0, 32767]], ">i2")).tolist() == [[0, 128, 255]]
    assert to_image([[*range(1, 100), 10**6]], (1, 99))[0, [0, 49, 98, 99]].tolist() == [0, 128, 255, 255]
    for wrong in (np.zeros(4), np.zeros((0, 4)), np.zeros((9, 9, 9)), np.zeros((2, 2), complex)):
        with pytest.raises(InputError):
            to_image(wrong)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / f"a.{suffix}", exif=exif)
    stored = Image.open(save(tmp_path / f"b.{suffix}")).copy()
    stored.info["exif"] = exif.tobytes()
    np.testing.assert_array_equal(cases_of(path)[0].image, to_image(ImageOps.exif_transpose(stored)))


def test_tiff_pages_are_frames_with_one_window(tmp_path):
    path = tmp_path / "a.tif"
    save(path, PICTURE, save_all=True, append_images=[Image.fromarray(PICTURE // 2)])
    first, second = cases_of(path)
    assert (first.name, second.name) == ("x_1", "x_2")
    assert (first.image.max(), second.image.min()) == (255, 0) and second.image.max() < 128
    (picked,) = cases_of(path, frame=2)
    assert (picked.name, picked.image.tolist()) == ("x", second.image.tolist())
    with pytest.raises(InputError, match="no frame 3; its frames are 1 to 2"):
        cases_of(path, frame=3)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        cases_of(path, frame=1)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    png = save(tmp_path / "a.png")
    png.write_bytes(png.read_bytes()[:16] + struct.pack(">II", 50_000, 50_000) + png.read_bytes()[24:])
    bmp = save(tmp_path / "a.bmp")
    bmp.write_bytes(bmp.read_bytes()[:18] + struct.pack("<II", 50_000, 50_000) + bmp.read_bytes()[26:])
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    long = save_dicom(tmp_path / "a.dcm", NumberOfFrames=2_000_000)
    for path in (
        png,
        bmp,
        tmp_path / "a.nii",
        long,
        save_dicom(tmp_path / "b.dcm", Rows=60_000, Columns=60_000),
    ):
        with pytest.raises(InputError, match="past the limit"):
            cases_of(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png: No such file"):
        cases_of(tmp_path / "gone.png")


def test_a_png_needs_no_heavy_library(tmp_path):
    script = (
        "import sys; from fuzzyseg.data import cases; from fuzzyseg.data.listing import datasets;"
        "list(cases.read_cases(*datasets.entries_from_paths(sys.argv[1:]))); print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, save(tmp_path / "a.png")], text=True
    ).split()
    assert not {"pydicom", "nibabel", "h5py", "tifffile", "pandas", "scipy", "PIL", "openpyxl"} & set(loaded)
