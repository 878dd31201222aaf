"""Find the images in a folder and pair them with their masks."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.
# ruff: noqa: PTH

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from fuzzyseg.data.formats import SUPPORTED, kind_of, split_name
from fuzzyseg.data.headers import group_series, read_headers
from fuzzyseg.data.naming import fold
from fuzzyseg.data.scan import Header
from fuzzyseg.data.sources import Source, complete
from fuzzyseg.errors import InputError

#: A folder that holds this name is an output of fuzzyseg, and is not searched for images.
MARKER = ".fuzzyseg"

_MASK_WORDS = r"masks?|labels?|segs?|segmentations?|annotations?|gt|ground[ _-]?truths?"
_NUMBERED = r"(?:[ _-]?\d+)?"
_MASK_NAME = re.compile(rf"(.+)[ _.-](?:{_MASK_WORDS}){_NUMBERED}|(?:mask|label|seg)[_-](.+)")
# "no_tumor_3.png" is an image in some sets, so these words mark a mask only beside its image.
_LESION_NAME = re.compile(rf"(.+)[_-](?:tumou?r|lesion|other|roi){_NUMBERED}")
_IMAGE_NAME = re.compile(r"(.+)[_-](?:\d{4}|image|img)|(?:image|img)[_-](.+)")
_ROLE_FOLDER = re.compile(rf"(?:(.+)[ _-])?(?:({_MASK_WORDS})|images?|imgs?)(tr|ts|val|[ _-].+)?")

#: The folders without their words for images and masks, and a stem.
_Key: TypeAlias = tuple[tuple[str, ...], str]


def read_folder(folder: Path, cache: Path | None) -> tuple[list[Source], list[str]]:
    """Give a source for each image or series below a folder, and the problems of the folder as a whole."""
    root = os.path.abspath(folder)
    if not os.path.isdir(root):
        raise InputError(
            f"{folder}: {'not a folder' if os.path.exists(root) else 'the folder does not exist'}"
        )
    problems: list[str] = []
    kinds = dict(walk(root, problems))
    layout = _Layout(root)
    images, masks = layout.split(list(kinds))
    headers = read_headers({path: kinds[path] for path in images}, cache)
    sources = layout.pair(images, masks, headers, problems)
    if not sources:
        problems.append(f"{folder}: the folder holds no {SUPPORTED} images")
    for source in sources:
        source.cells["folder"] = layout.column(source.path)
    if not any(source.cells["folder"] for source in sources):
        for source in sources:
            del source.cells["folder"]
    complete(sources, headers, root)
    return sources, problems


def images_in(root: str, problems: list[str]) -> dict[str, str]:
    """The files below a folder that are not masks, with their kinds."""
    kinds = dict(walk(root, problems))
    return {path: kinds[path] for path in _Layout(root).split(list(kinds))[0]}


def walk(root: str, problems: list[str]) -> Iterator[tuple[str, str]]:
    """Give each image file with its kind, in a fixed order. Links are followed, but no folder is entered twice."""
    seen = set()
    folders, links = [root], list[str]()
    while folders or links:
        folder = (folders or links).pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                items = sorted(listing, key=lambda item: item.name)
        except OSError as error:
            problems.append(f"{folder}: {error.strerror}")
            continue
        if folder != root and any(item.name == MARKER for item in items):
            continue
        for item in items:
            if item.name.startswith(".") or item.name == "__MACOSX":
                continue
            if item.is_symlink() and not os.path.exists(item):
                if split_name(item.name)[1]:
                    problems.append(f"{item.path}: the link leads nowhere")
            elif item.is_file():
                if kind := kind_of(item.path):
                    yield item.path, kind
            elif item.is_dir() and not item.is_symlink():
                folders.append(item.path)
            # A link to a folder above would bring in everything beside the dataset.
            elif item.is_dir() and not Path(real).is_relative_to(os.path.realpath(item)):
                links.append(item.path)


def as_sources(groups: Sequence[tuple[str, ...]]) -> list[Source]:
    """A series is named after its folder if it is the only one there, and otherwise after its first slice."""
    series_in = Counter(os.path.dirname(group[0]) for group in groups if len(group) > 1)
    return [
        Source(
            folder if len(group) > 1 and series_in[folder := os.path.dirname(group[0])] == 1 else group[0],
            group,
        )
        for group in groups
    ]


class _Layout:
    """The naming conventions, applied to the files below one folder."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folders: dict[str, tuple[tuple[str, ...], bool]] = {}
        self.keys: dict[str, _Key] = {}

    def _folder(self, folder: str) -> tuple[tuple[str, ...], bool]:
        """A folder's path without the words for images and masks, and whether it is one of masks."""
        if folder not in self.folders:
            parts, of_masks = [], False
            for part in folder[len(self.root) :].split(os.sep):
                if role := _ROLE_FOLDER.fullmatch(fold(part)):
                    part = "_".join(word.strip(" _-") for word in (role[1], role[3]) if word)
                    of_masks = bool(role[2])
                parts.append(part)
            self.folders[folder] = tuple(filter(None, parts)), of_masks
        return self.folders[folder]

    def column(self, path: str) -> str:
        return "/".join(self._folder(os.path.dirname(path))[0])

    def key(self, path: str) -> _Key:
        if path not in self.keys:
            self.keys[path] = self._folder(path.rpartition(os.sep)[0])[0], fold(split_name(path)[0])
        return self.keys[path]

    def split(self, paths: Sequence[str]) -> tuple[list[str], dict[str, list[_Key]]]:
        """Give the images, and the masks with the keys that their image may have, the best first."""
        present = {self.key(path) for path in paths}
        images, masks = [], {}
        for path in paths:
            folder, stem = key = self.key(path)
            keys = [key] if self._folder(path.rpartition(os.sep)[0])[1] else []
            if named := _MASK_NAME.fullmatch(stem):
                keys.append((folder, named[1] or named[2]))
            elif (named := _LESION_NAME.fullmatch(stem)) and (keys or (folder, named[1]) in present):
                keys.append((folder, named[1]))
            if keys:
                masks[path] = keys
            else:
                images.append(path)
        return images, masks

    def pair(
        self, images: list[str], masks: dict[str, list[_Key]], headers: dict[str, Header], problems: list[str]
    ) -> list[Source]:
        wanted = {key for keys in masks.values() for key in keys}
        groups = []
        for group in group_series(images, headers):
            # Slices with masks of their own are cases of their own.
            apart = len(group) > 1 and any(self.key(path) in wanted for path in group)
            groups += [(path,) for path in group] if apart else [group]
        sources = as_sources(groups)
        exact, loose = defaultdict(list), defaultdict(list)
        for source in sources if masks else ():
            folder, stem = self.key(source.path)
            exact[folder, stem].append(source)
            if len(source.files) > 1:
                loose[self.key(source.files[0])[0], stem].append(source)
            elif named := _IMAGE_NAME.fullmatch(stem):
                loose[folder, named[1] or named[2]].append(source)
        for path in sorted(masks):
            owners = next((found[key] for found in (exact, loose) for key in masks[path] if key in found), [])
            if len(owners) > 1 and all(self.key(owner.path) in masks[path] for owner in owners):
                owners = [o for o in owners if split_name(o.path)[1] == split_name(path)[1]] or owners
                if len(owners) > 1:
                    problems.append(
                        f"{path}: the mask fits {' and '.join(o.path for o in owners)}; use a sheet"
                    )
            elif not owners:
                problems.append(f"{path}: the mask has no image")
            for owner in owners:
                owner.masks += (path,)
        return sources
