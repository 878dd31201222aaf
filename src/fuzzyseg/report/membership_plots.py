"""The membership functions behind the two stretches, over an image's histogram."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fuzzyseg.experiment.steps import Fields
from fuzzyseg.report.packs import data_address
from fuzzyseg.report.plotting import grid, line, to_svg
from fuzzyseg.report.styles import style_of
from fuzzyseg.stages.fields import Histogram
from fuzzyseg.stages.stretch import GREYS, fire_rules, grey_range, three_sets

#: Greys to a bar, so that those which never occur leave no gaps.
_BIN = 4


def membership_plots(
    histogram: Histogram, ends: Mapping[str, Fields], settings: dict[str, Any]
) -> dict[str, str]:
    """The address of a plot for each stretch. ``ends`` holds its fields, and ``settings`` the trapezoid's."""
    low, mid, high = grey_range(histogram)
    sets = three_sets(GREYS.astype(float), low, mid, high) * (high >= GREYS)
    curves = {
        "triangle": sets[1:2],
        "trapezoid": np.minimum(sets, fire_rules(histogram, **settings)[:, None]),
    }
    counts = histogram.reshape(-1, _BIN).sum(axis=1)
    # Black backgrounds and saturated echoes would flatten the rest.
    heights = np.minimum(counts / max(int(counts[1:-1].max()), 1), 1)
    plots = {}
    for use, fields in ends.items():
        figure, (axes,) = grid(1, 2.2, 1.5)
        axes.stairs(heights, np.arange(len(heights) + 1) * _BIN, fill=True, color="#dfe3e7")
        for number, curve in enumerate(curves[use]):
            support = np.convolve(curve, np.ones(3), "same") > 0
            axes.plot(GREYS[support], curve[support], **line(style_of(number)))
        for name, limit, side in zip("αβ", fields["limits"], ("right", "left"), strict=True):
            axes.axvline(limit, color="black", linewidth=0.8)
            axes.text(limit, 1.07, name, horizontalalignment=side)
        axes.set(xlim=(0, 255), ylim=(0, 1.04), yticks=(0, 1), xticks=(0, 128, 255))
        axes.set(xlabel="Grey level", ylabel="Membership")
        plots[use] = data_address("svg+xml", to_svg(figure).encode())
    return plots
