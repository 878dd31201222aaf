"""The naming conventions that tell masks from images, and pair them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from fuzzyseg.data.listing.headers import group_series
from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.listing.sources import Source, as_sources
from fuzzyseg.data.readers.formats import split_name
from fuzzyseg.data.scan import Header

_MASK_WORDS = r"masks?|labels?|segs?|segmentations?|annotations?|gt|ground[ _-]?truths?"
_NUMBERED = r"(?:[ _-]?\d+)?"
_MASK_NAME = re.compile(rf"(.+)[ _.-](?:{_MASK_WORDS}){_NUMBERED}|(?:mask|label|seg)(?:[_-]|(?=\d))(.+)")
# "no_tumor_3.png" is an image in some sets, so these words mark a mask only beside its image.
_LESION_NAME = re.compile(rf"(.+)[_-](?:tumou?r|lesion|other|roi){_NUMBERED}")
# What an image's name may have that its mask's lacks: nnU-Net's channel, BraTS's sequence, a word for image.
_IMAGE_NAMES = (
    re.compile(r"(.+)[_-](?:\d{4}|t1|t1ce|t2|flair|t1c|t1n|t2w|t2f|image|img)"),
    re.compile(r"(?:image|img)(?:[_-]|(?=\d))(.+)"),
)
_ROLE_FOLDER = re.compile(rf"(?:(.+)[ _-])?(?:({_MASK_WORDS})|images?|imgs?)(?:(tr|ts|val)|[ _-](.+))?")

#: The folders without their words for images and masks, and a stem.
_Key: TypeAlias = tuple[tuple[str, ...], str]


class _Folder(NamedTuple):
    #: The path below the root, without the words for images and masks.
    parts: tuple[str, ...] = ()
    of_masks: bool = False


def _role(name: str) -> tuple[str, bool, bool]:
    """The rest of a folder's name, whether it speaks of masks, and whether that needs no second sign."""
    role = _ROLE_FOLDER.fullmatch(fold(name))
    if not role:
        return fold(name), False, False
    rest = "_".join(word for word in (role[1], role[3], role[4]) if word)
    return rest, bool(role[2]), not (role[1] or role[4])


class Layout:
    """The files below a folder, sorted into ``images`` and ``masks``."""

    def __init__(self, root: str, paths: Sequence[str]) -> None:
        self.root = root
        self.folders = {root: _Folder()}
        self.roles: dict[tuple[str, str], set[bool]] = defaultdict(set)
        for folder in {path.rpartition(os.sep)[0] for path in paths}:
            while len(folder) > len(root):
                folder, name = os.path.split(folder)
                rest, of_masks, _ = _role(name)
                self.roles[folder, rest].add(of_masks)
        keys = {path: self._key(path) for path in paths}
        present = set(keys.values())
        self.images: list[str] = []
        #: Each mask with the keys that its image may have, the best first.
        self.masks: dict[str, list[_Key]] = {}
        for path, (parts, stem) in keys.items():
            owners = [(parts, stem)] if self._folder(path.rpartition(os.sep)[0]).of_masks else []
            if named := _MASK_NAME.fullmatch(stem):
                owners.append((parts, named[1] or named[2]))
            elif (named := _LESION_NAME.fullmatch(stem)) and (owners or (parts, named[1]) in present):
                owners.append((parts, named[1]))
            if owners:
                self.masks[path] = owners
            else:
                self.images.append(path)

    def _folder(self, folder: str) -> _Folder:
        if len(folder) <= len(self.root):
            return self.folders[self.root]
        if folder not in self.folders:
            parent, name = os.path.split(folder)
            parts, inherited = self._folder(parent)
            rest, of_masks, plain = _role(name)
            # "train_masks" holds masks beside "train" or "train_images", but "Dataset_BUSI_with_GT" does not.
            if plain or len(self.roles[parent, rest]) == 2:
                self.folders[folder] = _Folder((*parts, rest) if rest else parts, of_masks)
            else:
                self.folders[folder] = _Folder((*parts, name), inherited)
        return self.folders[folder]

    def _key(self, path: str) -> _Key:
        return self._folder(path.rpartition(os.sep)[0]).parts, fold(split_name(path)[0])

    def column(self, path: str) -> str:
        """The subfolders that a file lies in."""
        return "/".join(self._folder(path.rpartition(os.sep)[0]).parts)

    def pair(self, headers: dict[str, Header], problems: list[str]) -> list[Source]:
        """Give each image or series with its masks."""
        wanted = {key for keys in self.masks.values() for key in keys}
        groups: list[tuple[str, ...]] = []
        for group in group_series(self.images, headers):
            # Slices with masks of their own are cases of their own.
            apart = len(group) > 1 and any(self._key(path) in wanted for path in group)
            groups += [(path,) for path in group] if apart else [group]
        sources = as_sources(groups)
        exact: dict[_Key, list[Source]] = defaultdict(list)
        loose: dict[_Key, list[Source]] = defaultdict(list)
        for source in sources if self.masks else ():
            parts, stem = self._key(source.path)
            exact[parts, stem].append(source)
            if len(source.entry.files) > 1:
                loose[self._key(source.entry.files[0])[0], stem].append(source)
            for short in {named[1] for pattern in _IMAGE_NAMES if (named := pattern.fullmatch(stem))}:
                loose[parts, short].append(source)
        for path, keys in sorted(self.masks.items()):
            if owners := next((exact[key] for key in keys if key in exact), []):
                if len(owners) > 1:
                    owners = [
                        one for one in owners if split_name(one.path)[1] == split_name(path)[1]
                    ] or owners
                if len(owners) > 1:
                    problems.append(f"{path}: the mask fits {' and '.join(one.path for one in owners)}")
            elif not (owners := next((loose[key] for key in keys if key in loose), [])):
                problems.append(f"{path}: the mask has no image")
            for owner in owners:
                owner.entry.masks += (path,)
                if len(owners) > 1:  # channels of one scan must not count as several patients
                    owner.cells["patient"] = split_name(owner.entry.masks[0])[0]
        return sources
