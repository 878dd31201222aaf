"""What every reader returns, and the limits that all of them keep."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Box, Spacing

Plane: TypeAlias = Literal["axial", "coronal", "sagittal"]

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
    region: Box | None = None
    modality: str = ""
    #: Maps column, row and frame to RAS millimetres.
    affine: NDArray | None = None
    #: How a NIfTI file's axes were turned, in nibabel's notation.
    turn: NDArray | None = None
    #: Slices of the body as the scanner made them (MR, CT), and not a picture of a screen.
    sliced: bool = False
    #: The mask that the file itself carries.
    mask: NDArray | None = None
    #: By frame, where margins were erased: the fingerprint from before.
    fingerprints: dict[int, NDArray] = field(default_factory=dict)

    @property
    def slice_mm(self) -> float | None:
        """The distance between slices along their normal: less than their step if they are tilted."""
        if self.affine is None or len(self.values) == 1:
            return None
        across, down, step = self.affine[:3, :3].T
        normal = np.cross(across, down)
        return float(f"{abs(step @ normal) / np.linalg.norm(normal):.6g}")


class Header(NamedTuple):
    """What a listing learns from a file's header."""

    #: False for a report, a DICOMDIR or a .mat file of another kind.
    is_image: bool = True
    patient: str = ""
    #: The files that share a number above 0 are the slices of one series, in the order of ``rank``.
    series: int = 0
    rank: int = 0
    frames: int = 1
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


@contextmanager
def reading(path: object, kind: str, *, private: bool = False) -> Iterator[None]:
    """Turn whatever a decoder raises into an InputError. ``private`` hides the decoder's own words."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: {error.strerror}") from None
        detail = type(error).__name__ if private else " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{path}: truncated or not readable as {kind} ({detail})") from None
