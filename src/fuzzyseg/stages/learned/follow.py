"""Follow a marked lesion through a volume, with the network on every slice."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.stages.assisted.marks import Mark, seed_of
from fuzzyseg.stages.assisted.seeded import continues, holding_seed, lies_on, look_of, next_seed, onwards
from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.learned.locator import Locator, map_lesion
from fuzzyseg.stages.learned.outline import on_image, outline_marked
from fuzzyseg.stages.learned.outliner import map_marked
from fuzzyseg.stages.raster import depth_inside

#: Where the unaided map of the marked slice reaches this, this share of that bears out a further slice.
_RECOGNISED, _FADED = 0.3, 0.4


def follow_marks(
    volume: Image, marks: Sequence[Sequence[Mark]], locator: Locator, outliner: str | None, close_up: bool
) -> dict[int, tuple[Floats, Mask]]:
    """The map and the mask of each slice that a marked lesion reaches. ``marks`` has those of every slice.

    Each next slice gets a point where the last mask is deepest. The network outlines something wherever it gets a
    point, so the lesion ends where neither the unaided map nor the greys bear that out.
    """

    def outlined(number: int, own: Sequence[Mark]) -> tuple[Floats, Mask]:
        lesion_map = map_marked(volume[number], own, locator, outliner, close_up)
        return lesion_map, outline_marked(on_image(lesion_map, volume.shape[1:]), own, 0.5)

    def support(number: int, mask: Mask) -> float:
        unaided = on_image(map_lesion(volume[number], locator, close_up=False), mask.shape)
        return float(unaided[mask].mean()) if mask.any() else 0.0

    seeds = [seed_of(own) for own in marks]
    found = {number: outlined(number, marks[number]) for number, seed in enumerate(seeds) if seed}
    for start, (_, first) in list(found.items()):
        first = first if first.any() else holding_seed(first, volume[start], seeds[start] or (0, 0))
        lesion, sure = look_of(first, volume[start]), support(start, first)
        for numbers in onwards(start, len(volume)):
            last = first
            for number in numbers:
                seed = next_seed(last, volume[number], lesion)
                if sure >= _RECOGNISED:
                    row, column = np.unravel_index(depth_inside(last).argmax(), last.shape)
                    seed = seed or (int(column), int(row))
                if seeds[number] or not seed:
                    break
                lesion_map, mask = outlined(number, [Mark("inside", seed), *marks[number]])
                recognised = (
                    sure >= _RECOGNISED and lies_on(mask, last) and support(number, mask) >= _FADED * sure
                )
                if not (recognised or continues(mask, last, volume[number], lesion)):
                    break
                last = mask
                earlier = found.get(number, (lesion_map, mask))
                found[number] = np.maximum(lesion_map, earlier[0]), mask | earlier[1]
    return found
