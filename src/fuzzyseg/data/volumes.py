"""Write the masks of a volume's slices as NIfTI, so that a viewer lays them over the input."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.readers import nifti
from fuzzyseg.data.readers.formats import kind_of
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask


def write_volume_mask(entry: Entry, masks: Sequence[Mask], path: Path, *, plane: Plane = "axial") -> None:
    """Write 0 and 1 with the input's geometry and none of its text.

    It applies where the entry's cases have a ``slice_mm``. ``masks`` are in the order of those cases.
    """
    stack = np.array(masks, bool)
    if kind_of(entry.files[0]) == "nifti":
        volume = nifti.like(entry.files[0], stack, plane)
    else:
        from fuzzyseg.data.readers import dicom

        with dicom.privately(entry.files[0]):
            affine = dicom.volume_affine([dicom.read_header(file) for file in entry.files])
        if affine is None:
            raise InputError(
                f"{entry.files[0]}: its frames are not parallel, evenly spaced slices of a volume"
            )
        volume = nifti.placed_at(affine, stack)
    volume.to_filename(path)
