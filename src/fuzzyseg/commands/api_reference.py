"""docs/api.md, made from the docstrings."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import fuzzyseg
from fuzzyseg.report import charts
from fuzzyseg.report.published import ExperimentResults


def reference() -> str:
    lines = [
        "# Python reference",
        "",
        "This page is the output of `fuzzyseg methods --api`. The tests run its examples.",
    ]
    for function in (fuzzyseg.read, fuzzyseg.segment, fuzzyseg.score, fuzzyseg.run, fuzzyseg.load_results):
        lines += ["", f"## `{function.__name__}`", "", f"    fuzzyseg.{_call(function)}", "", _text(function)]
    for kind in (fuzzyseg.Exam, fuzzyseg.Segmentation, ExperimentResults):
        lines += ["", f"## `{kind.__name__}`", "", _text(kind), *_table(_members(kind))]
    drawn = (vars(charts)[name] for name in charts.__all__)
    lines += ["", "## `fuzzyseg.charts`", "", _text(charts), *_table((_call(one), one) for one in drawn)]
    return "\n".join([*lines, ""])


def _call(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    plain = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return f"{function.__name__}{inspect.Signature(plain)}"


def _text(thing: object) -> str:
    words, prompt, example = (inspect.getdoc(thing) or "").partition(">>>")
    return words.replace("``", "`") + f"```pycon\n{prompt}{example}\n```" * bool(prompt)


def _members(kind: type) -> Iterator[tuple[str, object]]:
    for name, member in vars(kind).items():
        if not name.startswith("_") and isinstance(member, property):
            yield name, member
        elif name == "overlay":
            yield _call(member), member


def _table(named: Iterator[tuple[str, object]]) -> list[str]:
    return [
        "",
        "| Name | Meaning |",
        "|---|---|",
        *(f"| `{name}` | {' '.join(_text(one).split())} |" for name, one in named),
    ]
