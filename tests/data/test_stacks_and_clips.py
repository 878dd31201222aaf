import struct

import numpy as np
import pytest
import tifffile
from sample_files import DISC, PICTURE, assert_shows, cases_of, save, save_clip

from fuzzyseg.data.grey import to_image
from fuzzyseg.errors import InputError

STACK = np.stack([np.roll(PICTURE, shift, 1) for shift in range(3)])
WRITERS = {
    "samples": lambda path: tifffile.imwrite(path, STACK, photometric="minisblack", planarconfig="separate"),
    "pages": lambda path: tifffile.imwrite(path, STACK, photometric="minisblack"),
    "appended": lambda path: [tifffile.imwrite(path, page, append=True) for page in STACK],
    "imagej": lambda path: tifffile.imwrite(
        path, STACK, imagej=True, metadata={"axes": "ZYX"}, truncate=True
    ),
    "ome": lambda path: tifffile.imwrite(path, STACK, ome=True, metadata={"axes": "TYX"}),
    "depth": lambda path: tifffile.imwrite(
        path, STACK, volumetric=True, photometric="minisblack", tile=(1, 16, 16)
    ),
    "colour": lambda path: tifffile.imwrite(path, np.stack([STACK] * 3, -1), photometric="rgb"),
    "channels": lambda path: tifffile.imwrite(
        path, np.stack([STACK, ~STACK], 1), imagej=True, metadata={"axes": "ZCYX"}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_tiff_stack_follows_its_own_axes(tmp_path, name):
    WRITERS[name](path := tmp_path / "a.tif")
    np.testing.assert_array_equal([case.image for case in cases_of(path)], [to_image(page) for page in STACK])
    if name == "channels":
        np.testing.assert_array_equal(cases_of(path, sequence=2)[1].image, to_image(~STACK[1]))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_what_lies_under_transparent_pixels_does_not_count(tmp_path, name):
    pixels = np.dstack([np.where(DISC, 255, PICTURE), np.where(DISC, 0, 255)]).astype(np.uint8)
    (case,) = cases_of(save(tmp_path / name, pixels))
    np.testing.assert_array_equal(case.image, to_image(np.where(DISC, 30, PICTURE)))


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_clip_gives_its_frames_or_says_why_not(tmp_path, name, capfd):
    frames = save_clip(path := tmp_path / name)
    assert_shows(cases := cases_of(path), frames)
    assert (cases[3].name, cases[3].slice_mm) == ("x_4", None)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match="truncated"):
        cases_of(path)
    path.write_bytes(content.replace(b"MJPG", b"QQQQ").replace(b"mp4v", b"qqqq").replace(b"esds", b"qqqq"))
    with pytest.raises(InputError, match="codec is unsupported"):
        cases_of(path)
    assert not capfd.readouterr().err


def test_a_huge_clip_is_refused_from_its_header(tmp_path):
    save_clip(path := tmp_path / "a.avi")
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"strh") + 40, 50_000_000)
    path.write_bytes(content)
    with pytest.raises(InputError, match="past the limit"):
        cases_of(path)


def test_another_format_under_a_known_suffix_is_unsupported(tmp_path):
    with pytest.raises(InputError, match="is unsupported"):
        cases_of(save(tmp_path / "a.png", format="GIF"))
