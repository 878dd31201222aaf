"""``fuzzyseg methods``: the reference of config keys, presets and algorithms, made from their declarations."""

import inspect
import json
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin

from annotated_types import Ge, Interval

from fuzzyseg.experiment.config.methods import presets
from fuzzyseg.experiment.config.schema import schema_text
from fuzzyseg.experiment.config.sections import Dataset, Experiment, Sections, Training
from fuzzyseg.experiment.config.settings import choices, declared
from fuzzyseg.experiment.registry import ALGORITHMS, TRAINERS

_SIGNS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def main(schema: bool, api: bool) -> int:
    if api:
        from fuzzyseg.commands import api_reference

        print(api_reference.reference(), end="")
        return 0
    print(schema_text() if schema else reference(), end="")
    return 0


def reference() -> str:
    """As Markdown; config/README.md ends with it."""
    lines = ["## Presets", "", "| preset | what it is | stages |", "|---|---|---|"]
    for name, preset in presets().items():
        stages = [
            f"{stage} {_spelt(preset[stage])}".removesuffix(" {}") for stage in ALGORITHMS if stage in preset
        ]
        lines.append(f"| `{name}` | {preset['about']} | {', '.join(f'`{stage}`' for stage in stages)} |")
    for title, section in (
        ("The file", Sections),
        ("A dataset", Dataset),
        ("An experiment", Experiment),
        ("A model", Training),
    ):
        lines += ["", f"## {title}", *_table(section)]
    for name, trainer in TRAINERS.items():
        lines += _described(f"Trainer `{name}`", trainer.train)
    lines += ["", "## Algorithms"]
    for stage, algorithms in ALGORITHMS.items():
        for name, function in algorithms.items():
            lines += _described(f"`{stage}: {name}`", function)
    return "\n".join(lines) + "\n"


def _described(title: str, function: Callable[..., Any]) -> list[str]:
    summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()).replace("``", "`")
    return [
        "",
        f"### {title}",
        "",
        f"{summary} In Python: `{function.__module__}.{function.__name__}`.",
        *_table(function),
    ]


def _table(function: Callable[..., Any]) -> list[str]:
    rows = []
    for name, parameter in declared(function).items():
        notes = list(_notes(parameter.annotation))
        default = "needed" if parameter.default is parameter.empty else f"`{_spelt(parameter.default)}`"
        limits = [
            f"{word} {getattr(note, sign):,}"
            for note in notes
            if isinstance(note, Interval | Ge)
            for sign, word in _SIGNS.items()
            if getattr(note, sign, None) is not None
        ]
        values = ", ".join(filter(None, [*dict.fromkeys(limits), *map(str, choices(parameter.annotation))]))
        rows.append(
            f"| `{name}` | {default} | {values} | {' '.join(note for note in notes if isinstance(note, str))} |"
        )
    return ["", "| key | default | values | meaning |", "|---|---|---|---|", *rows] if rows else []


def _notes(annotation: Any) -> Iterator[object]:
    if get_origin(annotation) is Annotated:
        yield from annotation.__metadata__
    for part in get_args(annotation):
        yield from _notes(part)


def _spelt(value: object) -> str:
    return json.dumps(value).replace('"', "")
