"""A results folder as it was published: what ``fuzzyseg.load_results`` gives, and what the charts are drawn from."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import pandas as pd

from fuzzyseg.data.listing.cells import from_text
from fuzzyseg.data.places import without_places
from fuzzyseg.errors import InputError, suggest
from fuzzyseg.evaluation.cases import UNANSWERED, Scores, scored
from fuzzyseg.experiment.config.sections import Design
from fuzzyseg.report.styles import Style, style_of
from fuzzyseg.storage.atomic import HIDDEN, KEPT
from fuzzyseg.storage.layout import DIGEST

#: In each experiment's folder: what the charts need of each case, a volume being one.
CHARTED = f"{HIDDEN}/charted.csv"
_CHARTED = (
    r"^(dataset|method|status|counted|sized|case_score|lesion|confidence|assisted|proposed|seconds_.*)$"
)
_SIZES = r"^(reference_)?(area|long_axis|short_axis|volume_ml|ml$)"
#: With more methods than this, a sweep is represented by its best point.
MOST_SHOWN = 8
#: A case's score is the first of these that it has.
MEASURES = {"dice": "Dice", "f": "F", "recall": "Boundary recall"}
#: Names stay text, even where they look like numbers.
_NAMES = (
    "dataset",
    "method",
    "case",
    "patient",
    "versus",
    "leader",
    "runner_up",
    "reader",
    "other_reader",
    "sweep",
)


class ExperimentResults:
    """One experiment. Each CSV file in its folder is an attribute, such as ``cases`` or ``summary_pooled``."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder.absolute(), folder.name
        self._read: dict[str, pd.DataFrame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return sorted(path.stem for path in self.folder.glob("*.csv") if not KEPT.search(path.name))

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            if name not in self.tables:
                raise KeyError(f"{self.name} has no table '{name}'; {suggest(name, self.tables)}")
            self._read[name] = _read_csv(self.folder / f"{name}.csv")
        return self._read[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name == "folder":
            raise AttributeError(name)
        try:
            return self[{table.replace("-", "_"): table for table in self.tables}.get(name, name)]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return ["folder", "name", "tables", *(table.replace("-", "_") for table in self.tables)]

    @cached_property
    def digest(self) -> dict[str, Any]:
        return json.loads((self.folder / DIGEST).read_bytes())

    @cached_property
    def charted(self) -> pd.DataFrame:
        if not (self.folder / CHARTED).exists():
            raise InputError(f"{self.folder}: holds nothing to draw charts from; run its config again")
        return _read_csv(self.folder / CHARTED)

    @cached_property
    def styles(self) -> dict[str, Style]:
        """The methods that are drawn and listed."""
        return {name: style_of(number) for number, name in enumerate(self.digest["charts"]["shown"])}

    def label(self, method: str) -> str:
        """A method's name, with what must be said of its figures."""
        return method + self.digest["charts"]["remarks"].get(method, "")

    def title(self, dataset: str) -> str:
        return f"{dataset} (synthetic)" if dataset in self.digest["charts"]["synthetic"] else dataset

    def __repr__(self) -> str:
        return f"<experiment '{self.name}' with the tables {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        from fuzzyseg.report.notebook import experiment_html

        return experiment_html(self)


class RunResults(Mapping[str, ExperimentResults]):
    """The experiments of a results folder, by name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._experiments = {
            path.parent.name: ExperimentResults(path.parent)
            for path in sorted(folder.glob("*/provenance.json"))
            if path.with_name("cases.csv").exists()
        }

    def __getitem__(self, name: str) -> ExperimentResults:
        if name not in self._experiments:
            raise KeyError(f"{self.folder} has no experiment '{name}'; {suggest(name, self)}")
        return self._experiments[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._experiments)

    def __len__(self) -> int:
        return len(self._experiments)

    def __repr__(self) -> str:
        return f"<results of {', '.join(self) or 'no experiment'} in {self.folder}>"

    def _repr_html_(self) -> str:
        return "".join(experiment._repr_html_() for experiment in self.values())


def _read_csv(path: Path) -> pd.DataFrame:
    names = dict.fromkeys(_NAMES, str)
    frame = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""], low_memory=False)
    text = frame.select_dtypes(exclude=["number", "bool"])
    return frame.assign(**{name: text[name].map(from_text, na_action="ignore") for name in text})


def with_merit(rows: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Add each row's ``case_score``, and its ``merit``: 0 at worst, 1 at best, and NaN where nobody knows."""
    first, second = ("correct", "case_score") if design.options.verdicts else ("case_score", "correct")
    rows = rows.assign(case_score=reduce(pd.Series.fillna, (rows[name] for name in MEASURES if name in rows)))
    return rows.assign(merit=rows[first].fillna(rows[second]).mask(rows["status"].isin(UNANSWERED), 0.0))


def for_charts(scores: Scores, design: Design) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows of ``CHARTED``, and what the digest holds under ``charts``."""
    units, methods = with_merit(scores.units, design), design.methods
    shown, by_method = list(methods), units.groupby("method")
    if len(methods) > MOST_SHOWN:
        merits = scored(units).groupby("method")["merit"].mean().reindex(shown).fillna(-1)
        shown = list(merits.groupby(lambda name: methods[name].sweep or name, sort=False).idxmax())
    flags = units.reindex(columns=["assisted", "proposed"]).groupby(units["method"]).max() == 1
    flags.columns = ["assisted", "against its own proposals"]
    counts = by_method[[name for name in MEASURES if name in units]].count()
    facts = {
        "shown": shown,
        "measures": {
            name: next((MEASURES[one] for one in row.index[row > 0]), "") for name, row in counts.iterrows()
        },
        "remarks": {name: f" ({', '.join(row.index[row])})" for name, row in flags.iterrows() if row.any()},
        "sweeps": {
            name: [one.sweep, without_places(one.point)] for name, one in methods.items() if one.sweep
        },
        "synthetic": [name for name, dataset in design.datasets.items() if dataset.phantoms],
        "by_readers": bool(design.options.verdicts),
    }
    return units.filter(regex=f"{_CHARTED}|{_SIZES}"), facts
