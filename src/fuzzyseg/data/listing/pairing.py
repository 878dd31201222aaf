"""Give each image of a folder its masks: by what a mask says itself, by its name, or as the only one there."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from fuzzyseg.data.listing.headers import group_series
from fuzzyseg.data.listing.layout import Key, Layout
from fuzzyseg.data.listing.sequences import NAMED, merge_sequences
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.data.listing.sources import Source, as_sources
from fuzzyseg.data.readers.drawings.label_studio import BRUSH_FILE
from fuzzyseg.data.readers.formats import KINDS, split_name
from fuzzyseg.data.scan import Header

# What an image's name may have that its mask's lacks: a sequence or channel, or a word for image.
_IMAGE_NAMES = (
    NAMED,
    re.compile(r"(.+)[_-](?:\d{4}|image|img)"),
    re.compile(r"(?:image|img)(?:[_-]|(?=\d))(.+)"),
)


class Pairing:
    """``sources`` are the images with their masks, and ``problems`` the masks that fit none or several, by path.

    With ``by_slice``, the slices of a series that have masks of their own are cases of their own.
    """

    def __init__(
        self, layout: Layout, headers: Mapping[str, Header], skipped: Skipped, *, by_slice: bool
    ) -> None:
        self._layout, self._headers, self._skipped = layout, headers, skipped
        skipped |= layout.copies | {
            path: header.skipped for path, header in headers.items() if header.skipped
        }
        stated = {path: [layout.key(path)] for path, header in headers.items() if header.marks is not None}
        self.masks = {
            path: keys for path, keys in sorted((stated | layout.masks).items()) if path not in skipped
        }
        self.problems: dict[str, str] = {}
        wanted = {key for path, keys in self.masks.items() if path not in stated for key in keys}
        groups: list[tuple[str, ...]] = []
        for group in group_series(layout.images, headers):
            apart = by_slice and len(group) > 1 and any(layout.key(path) in wanted for path in group)
            groups += [(path,) for path in group] if apart else [group]
        self.sources = as_sources(groups, headers)
        if self.masks:
            self._index()
        left = [path for path in self.masks if not (self._by_content(path) or self._by_name(path))]
        self.sources = merge_sequences(self.sources)
        self._as_only_one(left)

    def _index(self) -> None:
        self._exact: dict[Key, list[Source]] = defaultdict(list)
        self._by_file: dict[str, list[Source]] = defaultdict(list)
        for source in self.sources:
            self._exact[self._layout.key(source.path)].append(source)
            for file in source.entry.files:
                self._by_file[file].append(source)
        self._tasks = {
            task: name for one in self._headers.values() for task, name in (one.tasks or {}).items()
        }
        if any(map(_is_drawing, self._headers)):
            from fuzzyseg.data.readers.drawings.documents import ByName

            self._named = ByName((source.path, source) for source in self.sources)

    @cached_property
    def _loose(self) -> dict[Key, list[Source]]:
        """By the names that a mask may have if it has none of an image."""
        loose = defaultdict(list)
        for source in self.sources:
            parts, stem = self._layout.key(source.path)
            if len(source.entry.files) > 1:
                loose[self._layout.key(source.entry.files[0])[0], stem].append(source)
            for short in {named[1] for pattern in _IMAGE_NAMES if (named := pattern.fullmatch(stem))}:
                loose[parts, short].append(source)
        return loose

    def _give(self, path: str, owners: Sequence[Source]) -> bool:
        for owner in owners:
            if path not in owner.entry.masks:
                owner.entry.masks += (path,)
        return bool(owners)

    def _by_content(self, path: str) -> bool:
        if self._tasks and (brush := BRUSH_FILE.fullmatch(split_name(path)[0])) and brush[1] in self._tasks:
            return self._give(path, self._drawn_on(path, self._tasks[brush[1]]))
        if not (header := self._headers.get(path)):
            return False
        if not _is_drawing(path):
            return self._give(
                path, [owner for file in header.marks or () for owner in self._by_file.get(file, ())]
            )
        names = header.marks or []
        # labelme names a file after its picture, and the name inside goes stale when both are renamed.
        if len(names) == 1 and self._by_name(path):
            return True
        owners = [self._drawn_on(path, name) for name in names]
        if header.frames and not any(owners):
            self.sources += (owners := [as_sources([(path,)], {})])[0]
        elif any(owners) and not all(owners):
            self._skipped[path] = f"its shapes on {sum(not own for own in owners)} pictures that are not here"
        return self._give(path, [owner for own in owners for owner in own])

    def _drawn_on(self, path: str, name: str) -> list[Source]:
        """Among pictures of one name, the one that lies nearest to the file."""
        owners = self._named.nearest(name)
        shared = [len(os.path.commonpath([path, owner.path])) for owner in owners]
        owners = [owner for owner, length in zip(owners, shared, strict=True) if length == max(shared)]
        self._check_one(path, owners)
        return owners

    def _by_name(self, path: str) -> bool:
        keys = self.masks[path]
        if owners := next((self._exact[key] for key in keys if key in self._exact), []):
            if len(owners) > 1:
                owners = [one for one in owners if split_name(one.path)[1] == split_name(path)[1]] or owners
                self._check_one(path, owners)
        elif len(owners := next((self._loose[key] for key in keys if key in self._loose), [])) > 1:
            for owner in owners:  # channels of one scan must not count as several patients
                owner.cells.setdefault("patient", split_name(path)[0])
        return self._give(path, owners)

    def _as_only_one(self, paths: Sequence[str]) -> None:
        beside: dict[tuple[str, ...], list[Source]] = defaultdict(list)
        below: dict[tuple[str, ...], list[Source]] = defaultdict(list)
        for source in self.sources if paths else ():
            beside[parts := self._layout.key(source.entry.files[0])[0]].append(source)
            below[parts[:-1]].append(source)
        for path in paths:
            parts = self._layout.key(path)[0]
            owners = (beside[parts] or below[parts]) if path in self._layout.lone else []
            if BRUSH_FILE.fullmatch(split_name(path)[0]) and len(owners) != 1:
                self.problems[path] = "Label Studio's masks name no image; put its JSON export beside them"
            elif self._give(path, owners):
                self._check_one(path, owners)
            else:
                self.problems[path] = "the mask has no image"

    def _check_one(self, path: str, owners: Sequence[Source]) -> None:
        if len(fits := list(dict.fromkeys(owner.path for owner in owners))) > 1:
            self.problems[path] = f"the mask fits {' and '.join(fits[:3])}"


def _is_drawing(path: str) -> bool:
    return KINDS.get(split_name(path)[1]) == "drawings"
