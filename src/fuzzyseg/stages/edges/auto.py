"""The automatic edge detector: a multi-scale network that learned from true boundaries under speckle."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.edges.common import Density, Hysteresis, choose_edges, crest_tracer, fill_outside
from fuzzyseg.stages.fields import Floats, Image, Mask, ModelFile
from fuzzyseg.stages.learned.fingerprint import Fingerprints, decode, is_known
from fuzzyseg.stages.learned.onnx_model import open_session

FORMAT = "fuzzyseg-edges-1"
#: The network's coarsest grid, in pixels. Its input is padded to a multiple of this.
STRIDE = 16
#: An image of more pixels than this tends to have softer borders, so it is also seen at half size.
LARGE = 512 * 512
HALF_SIZE_WEIGHT = 0.35
#: Leans a little, so that a border between two pixels is always marked on the upper or left one.
SMOOTHING = np.array([0.15, 0.55, 0.3], np.float32)
#: A point below this share of its highest neighbour is on a ridge's flank, where corners sprout spurs.
FLANK = 0.75


def _look(image: Image, model: str) -> Floats:
    rows, columns = image.shape
    padded = cv2.copyMakeBorder(image, 0, -rows % STRIDE, 0, -columns % STRIDE, cv2.BORDER_REFLECT)
    (ridges,) = open_session(model, FORMAT).run(None, {"greys": padded[None, None].astype(np.float32)})
    return ridges[0, 0, :rows, :columns]


def edge_ridges(image: Image, model: str) -> Floats:
    """The network's ridge along each edge. Its height, 0 to 1, grows with the chance that an edge is near."""
    ridges = _look(image, model)
    if image.size <= LARGE:
        return ridges
    rows, columns = image.shape
    halved = cv2.resize(image, (-(-columns // 2), -(-rows // 2)), interpolation=cv2.INTER_AREA)
    broad = cv2.resize(_look(halved, model), (columns, rows), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return cv2.addWeighted(ridges, 1 - HALF_SIZE_WEIGHT, broad, HALF_SIZE_WEIGHT, 0)


def ridge_tracer(ridges: Floats, hysteresis: float) -> Callable[[float], Mask]:
    """Give the function from a threshold to the crests, across the direction of steepest bending."""
    heights = cv2.sepFilter2D(ridges, -1, SMOOTHING, SMOOTHING)
    xx, yy, xy = (cv2.Sobel(heights, -1, dx, dy, ksize=5) for dx, dy in ((2, 0), (0, 2), (1, 1)))
    dx, dy = cv2.polarToCart(heights, cv2.phase(yy - xx, -2 * xy) / 2)
    trace = crest_tracer(dx, dy, hysteresis)
    on_top = heights >= FLANK * cv2.dilate(heights, None)
    return lambda threshold: trace(threshold) & on_top


class Edges(NamedTuple):
    mask: Mask
    #: Whether the model learned from this image.
    seen: bool


def gnf_auto(
    image: Image,
    area: Mask | None = None,
    original: Image | None = None,
    fingerprint: Fingerprints | None = None,
    *,
    model: ModelFile,
    threshold: Annotated[
        float, Interval(gt=0, lt=1), "The ridge height, from 0 to 1, that starts an edge."
    ] = 0.39,
    hysteresis: Hysteresis = 0.69,
    density: Density = None,
) -> Edges:
    """Find the borders between regions, under any speckle or none, with nothing to tune.

    A small network does what the 3×3 window of Rafiee et al. cannot: it averages speckle away over several
    scales, and learned from true boundaries. Its ridges are traced with a weak and a strong threshold. The
    paper's recognition and thinning added nothing after it, and are left out. Lower `threshold` for fainter
    borders, such as those between layers of tissue.
    """
    trace = ridge_tracer(edge_ridges(fill_outside(image, area), model), hysteresis)
    known = open_session(model, FORMAT).get_modelmeta().custom_metadata_map.get("fingerprints")
    unchanged = image if original is None else original
    seen = bool(known) and is_known(unchanged, fingerprint, decode(known))
    return Edges(choose_edges(trace, threshold, density, image, area), seen)
