"""Check a config's values against the keyword-only parameters of a function or class."""

import inspect
from annotationlib import Format, ForwardRef
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from fuzzyseg.errors import InputError, suggest


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """An annotation may name something that only a type checker imports, unless annotations are quoted."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    annotations = signature.return_annotation, *(one.annotation for one in signature.parameters.values())
    quoted = any(isinstance(annotation, str) for annotation in annotations)
    return inspect.signature(function, eval_str=True) if quoted else signature


@cache
def parameters(function: Callable[..., Any]) -> tuple[inspect.Parameter, ...]:
    return tuple(
        one.replace(annotation=one.empty) if isinstance(one.annotation, ForwardRef) else one
        for one in _signature(function).parameters.values()
    )


@cache
def returned_fields(function: Callable[..., Any]) -> tuple[str, ...]:
    """The names in the NamedTuple that a function says it returns, if it does."""
    returned: Any = _signature(function).return_annotation
    return returned._fields if hasattr(returned, "_fields") else ()


def declared(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return {p.name: p for p in parameters(function) if p.kind is p.KEYWORD_ONLY}


def defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.default for name, p in declared(function).items() if p.default is not p.empty}


def choices(annotation: Any) -> list[Any]:
    """The words that an annotation allows, however deeply they lie in it."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def as_mapping(given: object, where: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{where}: expected 'key: value' pairs, not {given!r}")
    return {str(key): value for key, value in given.items()}


def checked(
    function: Callable[..., Any], given: object, where: str, also: tuple[str, ...] = ()
) -> dict[str, Any]:
    """The given settings in their declared types. ``also`` are valid keys that the caller has dealt with."""
    valid, settings, problems = declared(function), {}, Problems()
    for name, value in as_mapping(given, where).items():
        if name not in valid:
            problems.append(f"{where}.{name}: unknown key; {suggest(name, [*valid, *also])}")
            continue
        with problems:
            settings[name] = _converted(function, valid[name], value, f"{where}.{name}")
    problems.raise_any()
    return settings


def completed(function: Callable[..., Any], settings: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Add the defaults, so that naming a default changes no key."""
    complete = defaults(function) | dict(settings)
    if missing := [name for name in declared(function) if name not in complete]:
        raise InputError(*(f"{where}.{name}: this key is needed" for name in missing))
    return complete


def takes_list(annotation: Any) -> bool:
    """Where a list is asked for, a single value will do."""
    return get_origin(annotation) is Annotated and get_origin(get_args(annotation)[0]) in (list, Sequence)


@cache
def adapter_of(function: Callable[..., Any], name: str) -> Any:
    # A preset with no changes needs no checking, and starts sooner without pydantic.
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(declared(function)[name].annotation, config=config)


def _converted(function: Callable[..., Any], parameter: inspect.Parameter, value: Any, where: str) -> Any:
    from pydantic import ValidationError

    if parameter.annotation is parameter.empty:
        return value
    if takes_list(parameter.annotation) and not isinstance(value, list):
        value = [value]
    try:
        converted = adapter_of(function, parameter.name).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        words = choices(parameter.annotation)
        cause = first["msg"][0].lower() + first["msg"][1:]
        if words and isinstance(first["input"], str):
            cause = suggest(first["input"], words) if len(words) > 1 else f"{cause}, or '{words[0]}'"
        raise InputError(f"{where}: {first['input']!r} is not valid; {cause}") from None
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise InputError(f"{where}: {value!r} is not valid; a number is needed")
    return converted


class Problems(list[str]):
    """Collects the InputErrors of each ``with`` block, so that a user sees all of them at once."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, InputError):
            self.extend(error.problems)
        return isinstance(error, InputError)

    def raise_any(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))
