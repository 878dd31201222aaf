"""The config's JSON schema, for editors and the workflow catalogue. It follows from the declarations that check it."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

import yaml

from fuzzyseg.experiment.config.methods import presets
from fuzzyseg.experiment.config.sections import Dataset, Experiment, Sections, Training
from fuzzyseg.experiment.config.settings import adapter_of, declared, takes_list
from fuzzyseg.experiment.registry import ALGORITHMS, TRAINERS

Schema = dict[str, Any]
#: A stage of the user's has settings that only its own function declares.
_OWN = {"type": "string", "pattern": ":"}


def schema_text() -> str:
    schema = _object([Sections])
    parts = {
        "datasets": _object([Dataset]),
        "methods": _method(),
        "models": _object([Training, *(trainer.train for trainer in TRAINERS.values())]),
        "experiments": _object([Experiment]),
    }
    for name, part in parts.items():
        about = schema["properties"][name]["description"]
        schema["properties"][name] = {
            "description": about,
            "type": ["object", "null"],
            "additionalProperties": part,
        }
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
    text = yaml.safe_dump(whole, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
    return f"# Written by `fuzzyseg methods --schema`.\n{text}"


def _object(functions: Iterable[Callable[..., Any]]) -> Schema:
    """The settings of any of these, and no others."""
    choices: dict[str, list[Schema]] = {}
    for function in functions:
        for name in declared(function):
            if (setting := _setting(function, name)) not in choices.setdefault(name, []):
                choices[name].append(setting)
    properties = {name: kinds[0] if len(kinds) == 1 else {"anyOf": kinds} for name, kinds in choices.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _setting(function: Callable[..., Any], name: str) -> Schema:
    parameter, schema = declared(function)[name], adapter_of(function, name).json_schema()
    if takes_list(parameter.annotation):
        schema["type"] = ["array", "string"]
    schema["description"] = " ".join(note for note in get_args(parameter.annotation) if isinstance(note, str))
    return schema | (
        {"default": parameter.default} if isinstance(parameter.default, int | float | str) else {}
    )


def _method() -> Schema:
    properties: Schema = {
        "preset": {"enum": list(presets())},
        "sweep": {"type": "object", "additionalProperties": {"type": "array"}},
        "assisted": {"type": "boolean"},
        "doppler": {"type": "boolean"},
        "predictions": {"type": "string"},
    }
    for stage, algorithms in ALGORITHMS.items():
        names, ours = [*algorithms, "none", True, False, None], _object(algorithms.values())
        ours["properties"]["use"] = {"enum": list(names)}
        own = {"type": "object", "required": ["use"], "properties": {"use": dict(_OWN)}}
        properties[stage] = {"anyOf": [{"enum": names}, dict(_OWN), ours, own]}
    return {"type": ["object", "string", "null"], "properties": properties, "additionalProperties": False}
