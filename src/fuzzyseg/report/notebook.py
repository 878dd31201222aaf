"""How results show themselves in Jupyter."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from fuzzyseg.data.png import encode_png
from fuzzyseg.evaluation.formats import Shown
from fuzzyseg.evaluation.layout import arranged
from fuzzyseg.report.packs import data_address
from fuzzyseg.report.published import ExperimentResults
from fuzzyseg.stages.raster import resize

_LONGEST_SIDE, _MOST_ROWS = 1100, 20


def finding_html(title: str, overlay: NDArray, rows: Sequence[Mapping[str, Any]]) -> str:
    scale = min(_LONGEST_SIDE / max(overlay.shape), 1)
    picture = (
        resize(overlay, tuple(max(round(side * scale), 1) for side in overlay.shape[:2]))
        if scale < 1
        else overlay
    )
    table = pd.DataFrame(rows).dropna(axis=1, how="all").round(2)
    return (
        f'<p><b>{escape(title)}</b></p><img src="{data_address("png", encode_png(picture))}" alt="The finding">'
        + (table.to_html(index=False, max_rows=_MOST_ROWS) if rows else "")
    )


def experiment_html(results: ExperimentResults) -> str:
    answers = (
        f"<p><b>{escape(row.dataset)}:</b> {escape(row.answer)}</p>"
        for row in results["answers"].itertuples()
    )
    summary, caption = results["summary"], ""
    if (results.folder / ".fuzzyseg").exists():
        printed = arranged("summary", Shown(**results.digest["tables"]["summary"]))
        summary, caption = (
            pd.DataFrame({column.heading: column.cells for column in printed.columns}),
            printed.caption,
        )
    table = summary.to_html(index=False, max_rows=_MOST_ROWS)
    return f"<h3>{escape(results.name)}</h3>{''.join(answers)}{table}<p><small>{escape(caption)}</small></p>"
