"""What a trainer learns from."""

from typing import NamedTuple

from fuzzyseg.stages.fields import Image, Mask
from fuzzyseg.stages.flow import without_colour


class Place(NamedTuple):
    """Where a slice lies in its volume."""

    #: Equal for the slices of one volume.
    volume: str
    number: int
    axes: str
    #: Between slices, rows and columns.
    voxel_mm: tuple[float, ...]


class Example(NamedTuple):
    """One loaded case. A trainer is ``train(examples: Sequence[Example], out: Path, *, settings) -> None``."""

    image: Image
    #: Empty for a lesion-free case, None for an unlabelled one. For edge scenes it is the true edge map.
    reference: Mask | None
    patient: str
    place: Place | None = None
    #: As the config names it.
    dataset: str = ""
    #: The model whose proposal its mask began as, if any.
    proposed_by: str = ""
    flow: Mask | None = None
    colour_box: Mask | None = None

    @property
    def shown(self) -> Image:
        """The image as ``locate`` shows it to the networks: without Doppler's colour."""
        return without_colour(self.image, self.flow, self.colour_box)
