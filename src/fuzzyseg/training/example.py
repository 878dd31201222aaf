"""What a trainer learns from."""

from typing import NamedTuple

from fuzzyseg.stages.fields import Image, Mask


class Example(NamedTuple):
    """One loaded case. A trainer is ``train(examples: Sequence[Example], out: Path, *, settings) -> None``."""

    image: Image
    #: Empty for a lesion-free case, None for an unlabelled one. For edge scenes it is the true edge map.
    reference: Mask | None
    patient: str
