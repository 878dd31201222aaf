"""What every reader returns, and the limits that all of them keep."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from numpy.typing import NDArray

from fuzzyseg.data.geometry import Grid
from fuzzyseg.data.grey import luminance
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Box, Mask, Spacing, View

Plane = Literal["axial", "coronal", "sagittal"]

MAX_PICTURE_PIXELS = 8192 * 8192
MAX_SCAN_PIXELS = 1024**3


@dataclass(slots=True, eq=False)
class Scan:
    """The stored values of a file or series."""

    #: Frames by rows by columns, and by channels if there are several.
    values: NDArray
    #: The RGB or RGBA colours that the values index.
    palette: NDArray | None = None
    bgr: bool = False
    lossy: bool = False
    spacing: Spacing | None = None
    #: A pixel's height over its width.
    aspect: float = 1.0
    region: Box | None = None
    #: The parts of a split screen.
    views: list[View] | None = None
    modality: str = ""
    weighting: str = ""
    grid: Grid | None = None
    #: False where the file gives the size of its voxels, but not their place.
    located: bool = True
    #: For each frame of DICOM, its instance's UID and its number there, by which a SEG names it.
    instances: Sequence[tuple[str, int]] = ()
    #: How a volume file's axes were turned, in nibabel's notation.
    turn: NDArray | None = None
    #: Slices of the body as the scanner made them (MR, CT), and not a picture of a screen.
    sliced: bool = False
    #: The mask that the file itself carries.
    mask: NDArray | None = None
    #: By frame, where margins were erased: the fingerprint from before.
    fingerprints: dict[int, NDArray] = field(default_factory=dict)
    #: By frame, where there is colour: see ``doppler.find_colour``.
    colours: dict[int, tuple[Mask | None, Mask | None]] = field(default_factory=dict)
    #: What was assumed in reading it, for the user to read.
    note: str = ""

    def in_grey(self) -> NDArray:
        if self.palette is not None:
            return luminance(self.palette[None])[0][self.values]
        return luminance(self.values, bgr=self.bgr) if self.values.ndim == 4 else self.values

    @property
    def slice_mm(self) -> float | None:
        """The distance between slices along their normal: less than their step if they are tilted."""
        return float(f"{self.grid.thickness:.6g}") if self.grid and self.grid.is_volume else None


class Header(NamedTuple):
    """What a listing learns from a file's header."""

    #: Why it is neither an image nor a mask, as for a report or a DICOMDIR.
    skipped: str = ""
    #: Only for a mask: the images that it says it belongs to, by path in DICOM and else by name.
    marks: list[str] | None = None
    patient: str = ""
    #: The files that share a number above 0 are the slices of one series, in the order of ``rank``.
    series: int = 0
    rank: int = 0
    #: For annotations, 1 if they hold their picture and else 0.
    frames: int = 1
    #: In Label Studio's file: each task's picture.
    tasks: dict[str, str] | None = None
    #: The volumes that one file holds.
    stacks: int = 1
    #: The tumour type in Cheng's files.
    type: str = ""
    #: See ``patients.lot_of``.
    lot: int | None = None


def check_size(path: str, rows: int, columns: int, frames: int = 1) -> None:
    """Refuse, from its header, a scan that is empty or past the limits."""
    if min(rows, columns, frames) < 1:
        raise InputError(f"{path}: holds no pixels")
    if rows * columns > MAX_PICTURE_PIXELS:
        raise InputError(f"{path}: {columns} x {rows} is past the limit of {MAX_PICTURE_PIXELS:,} pixels")
    if rows * columns * frames > MAX_SCAN_PIXELS:
        raise InputError(
            f"{path}: {frames} frames of {columns} x {rows} are past the limit of {MAX_SCAN_PIXELS:,} pixels"
        )


def pick_sequence(path: str, count: int, wanted: int | str | None) -> tuple[int, str]:
    """The index of the sequence to read among those of one file, and what to say of that choice."""
    if wanted is None:
        several = (
            f"the first of {count} unnamed sequences was taken; 'sequence' chooses another, counted from 1"
        )
        return 0, several if count > 1 else ""
    if isinstance(wanted, str) or wanted > count:
        holds = (
            f"its {count} sequences have no names; give 1 to {count}" if count > 1 else "it holds only one"
        )
        raise InputError(f"{path}: there is no sequence '{wanted}'; {holds}")
    return wanted - 1, ""


def unsupported(path: object, what: str) -> InputError:
    return InputError(f"{path}: {what} is unsupported; convert the file to another format")


@contextmanager
def reading(path: object, kind: str, *, private: bool = False) -> Iterator[None]:
    """Turn whatever a decoder raises into an InputError. ``private`` hides the decoder's own words."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: {error.strerror}") from None
        detail = type(error).__name__ if private else " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{path}: truncated or not readable as {kind} ({detail})") from None


def stamps(paths: Sequence[str]) -> tuple[tuple[int, ...], ...]:
    """What tells a cache that a file has changed."""
    found = []
    for path in paths:
        with reading(path, "an image"):
            status = os.stat(path)
        found.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    return tuple(found)
