"""Smith's SUSAN thinning: remove, add and shift edge points by the count of their edge neighbours."""

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Image, Mask

#: The neighbours' rows and columns, clockwise from above. Bit k of a neighbour code stands for RING[k].
RING = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
#: A rule is one of these plus, for EXTEND and SHIFT, a direction on the ring.
KEEP, DELETE, EXTEND, SHIFT = 0, 8, 16, 24
LONGEST_EXTENSION = 3


def _rule(code: int) -> int:
    """What to do with an edge point that has these neighbours."""
    present = [k for k in range(8) if code >> k & 1]
    if len(present) < 2:
        return EXTEND + (present[0] + 4) % 8 if present else DELETE
    if len(present) == 2:
        for side in range(0, 8, 2):
            if {(side - 1) % 8, side + 1} == set(present):
                return SHIFT + side
            if {side, (side + 2) % 8} == set(present):
                return DELETE
        return KEEP
    # A group of touching neighbours starts after a gap, unless that gap is a corner between two sides.
    groups = sum((k - 1) % 8 not in present and (k % 2 == 1 or (k - 2) % 8 not in present) for k in present)
    return DELETE if groups < 2 else KEEP


RULES = np.array([_rule(code) for code in range(256)], np.uint8)


@kernel
def _sweep(edges: Image, response: Image, ring: NDArray[np.int64], rules: Image, extend: bool) -> None:
    """Apply the rules in reading order, in place, to flat arrays with a blank frame."""
    width = ring[4]
    points = np.empty(edges.size, np.int64)
    count = 0
    for point in range(edges.size):
        points[count] = point
        count += edges[point]
    for index in range(count):
        point = points[index]
        for added in range(LONGEST_EXTENSION + 1):
            # Unsigned indices spare the check for a negative one.
            up, down = np.uint64(point - width), np.uint64(point + width)
            at, one = np.uint64(point), np.uint64(1)
            code = edges[up] | edges[up + one] << 1 | edges[at + one] << 2 | edges[down + one] << 3
            code |= edges[down] << 4 | edges[down - one] << 5 | edges[at - one] << 6 | edges[up - one] << 7
            rule = rules[np.uint64(code)]
            if rule < EXTEND:
                edges[at] = rule == KEEP
                break
            if rule >= SHIFT:
                in_line = point + ring[rule - SHIFT]
                if 10 * response[in_line] > 7 * response[point]:
                    edges[point], edges[in_line] = 0, 1
                break
            if not extend or added == LONGEST_EXTENSION:
                break
            ahead = point + ring[rule - EXTEND]
            left, right = point + ring[(rule + 7) & 7], point + ring[(rule + 1) & 7]
            aside = left if response[left] >= response[right] else right
            point = ahead if 2 * response[ahead] >= response[aside] else aside
            if not response[point]:
                break
            edges[point] = 1


def thin_edges(edges: Mask, response: Image) -> Mask:
    """Thin an edge map. Points are added or moved only to where `response` is above 0.

    An edge point with no neighbour goes. With one, its line grows by up to three pixels towards the
    strongest response, which counts double straight ahead. With two, it goes if it is a redundant corner,
    and moves into line if it sticks out and the response there is over 0.7 of its own. With more, it goes if
    its neighbours stay connected without it. Lines grow in the second of three sweeps, once they are thin.
    """
    framed = np.pad(edges, 1)
    ring = np.array(RING, np.int64) @ (framed.shape[1], 1)
    flat, strengths = framed.view(np.uint8).ravel(), np.pad(response, 1).ravel()
    for extend in False, True, False:
        _sweep(flat, strengths, ring, RULES, extend)
    return flat.view(bool).reshape(framed.shape)[1:-1, 1:-1]
