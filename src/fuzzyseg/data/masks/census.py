"""What labels a dataset's masks and a tool's predictions hold, learnt before any work."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from fuzzyseg.data.masks import Labels, is_called
from fuzzyseg.data.masks.segments import segments_of
from fuzzyseg.data.placing import Segment
from fuzzyseg.errors import InputError, suggest


def _segments(masks: Iterable[tuple[str, str]]) -> Iterator[Segment]:
    """A file that cannot be read is reported with its case."""
    for path, image in masks:
        with suppress(InputError):
            yield from segments_of(path, image, by_label=True)


def find_labels(masks: Iterable[tuple[str, str]], labels: Labels) -> tuple[list[int], list[str]]:
    """Read masks, each with its image's path, until all labels are met. Gives their numbers, and the problems."""
    missing, numbers, known = list(labels), set[int](), set[str]()
    for segment in _segments(masks):
        if segment.number is not None and any(is_called(segment, label) for label in labels):
            numbers.add(segment.number)
        elif not missing:
            break
        missing = [label for label in missing if not is_called(segment, label)]
        known.update(str(label) for label in (segment.number, segment.name) if label)
    # Masks that are all empty are so with any labels.
    problems = [
        f"no mask has the label '{label}'; {suggest(label, sorted(known))}" for label in missing if known
    ]
    return sorted(numbers), problems


def prediction_labels(paths: Iterable[str], labels: Labels, numbers: list[int]) -> list[int | str] | None:
    """What to pick from predictions. If all hold only 0 and 1, or 0 and 255, they are plain masks and count whole.

    Label maps without names get the ``numbers`` that the names have in the references.
    """
    used: set[int] = set()
    for segment in _segments((path, "") for path in paths):
        if segment.name and any(is_called(segment, label) for label in labels):
            return list(labels)
        used.add(segment.number or 0)
        if not (used <= {0, 1} or used <= {0, 255}):
            return list(dict.fromkeys([*labels, *numbers]))
    return None
