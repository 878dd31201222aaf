"""The naming conventions that tell masks from images."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.readers.drawings.label_studio import BRUSH_FILE
from fuzzyseg.data.readers.formats import split_name

_MASK_WORDS = r"masks?|labels?|segs?|segmentations?|annotations?|gt|ground[ _-]?truths?"
_NUMBERED = r"(?:[ _-]?\d+)?"
_MASK_NAME = re.compile(rf"(.+)[ _.-](?:{_MASK_WORDS}){_NUMBERED}|(?:mask|label|seg)(?:[_-]|(?=\d))(.+)")
# "no_tumor_3.png" is an image in some sets, so these words mark a mask only beside its image.
_LESION_NAME = re.compile(rf"(.+)[_-](?:tumou?r|lesion|other|roi){_NUMBERED}")
# These name no image, and belong to the only one in their folder.
_LONE_NAME = re.compile(rf"(?:{_MASK_WORDS}){_NUMBERED}|truth|segmentation.*-label")
_VOC_FOLDERS = {
    "jpegimages": "images",
    **dict.fromkeys(
        ("segmentationclass", "segmentationclasspng", "segmentationobject", "segmentationobjectpng"), "masks"
    ),
}
_ROLE_FOLDER = re.compile(rf"(?:(.+)[ _-])?(?:({_MASK_WORDS})|images?|imgs?)(?:(tr|ts|val)|[ _-](.+))?")

#: The folders without their words for images and masks, and a stem.
type Key = tuple[tuple[str, ...], str]


class _Folder(NamedTuple):
    #: The path below the root, without the words for images and masks.
    parts: tuple[str, ...] = ()
    of_masks: bool = False


def _role(name: str) -> tuple[str, bool, bool]:
    """The rest of a folder's name, whether it speaks of masks, and whether that needs no second sign."""
    role = _ROLE_FOLDER.fullmatch(_VOC_FOLDERS.get(fold(name), fold(name)))
    if not role:
        return fold(name), False, False
    rest = "_".join(word for word in (role[1], role[3], role[4]) if word)
    return rest, bool(role[2]), not (role[1] or role[4])


class Layout:
    """The files below a folder, sorted into ``images``, ``masks`` and ``copies`` by their names."""

    def __init__(self, root: str, kinds: Mapping[str, str]) -> None:
        self.root = root
        #: What a tool's export holds a second time, with the reason to skip it.
        self.copies = {path: reason for path in kinds if (reason := _copy_of(path, kinds))}
        paths = [path for path in kinds if path not in self.copies]
        self.folders = {root: _Folder()}
        self.roles: dict[tuple[str, str], set[bool]] = defaultdict(set)
        for folder in {path.rpartition(os.sep)[0] for path in paths}:
            while len(folder) > len(root):
                folder, name = os.path.split(folder)
                rest, of_masks, _ = _role(name)
                self.roles[folder, rest].add(of_masks)
        self._keys: dict[str, Key] = {}
        self._keys = keys = {path: self.key(path) for path in paths}
        present = {key for path, key in keys.items() if kinds[path] != "drawings"}
        self.images: list[str] = []
        #: Each mask with the keys that its image may have, the best first.
        self.masks: dict[str, list[Key]] = {}
        #: The masks that may name no image.
        self.lone: set[str] = set()
        for path, (parts, stem) in keys.items():
            of_masks = kinds[path] == "drawings" or self._folder(path.rpartition(os.sep)[0]).of_masks
            if _LONE_NAME.fullmatch(stem) or stem.endswith(".seg") or BRUSH_FILE.fullmatch(stem):
                self.lone.add(path)
            owners = [(parts, stem)] if of_masks or path in self.lone else []
            if stem.endswith(".seg"):
                owners.append((parts, stem := stem.removesuffix(".seg")))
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

    def key(self, path: str) -> Key:
        if path in self._keys:
            return self._keys[path]
        return self._folder(path.rpartition(os.sep)[0]).parts, fold(split_name(path)[0])

    def column(self, path: str) -> str:
        """The subfolders that a file lies in."""
        return "/".join(self._folder(path.rpartition(os.sep)[0]).parts)


def _copy_of(path: str, present: Mapping[str, str]) -> str:
    folder, _, name = path.rpartition(os.sep)
    parent, _, inner = folder.rpartition(os.sep)
    if name == "label_viz.png" or inner in (
        "SegmentationClassVisualization",
        "SegmentationObjectVisualization",
        "Visualization",
    ):
        return "a preview of a mask"
    if (
        inner.startswith("SegmentationObject")
        and os.path.join(parent, inner.replace("Object", "Class"), name) in present
    ):
        return "the same mask as in SegmentationClass"
    if name in ("img.png", "label.png") and f"{folder.removesuffix('_json')}.json" in present:
        return "labelme's export of a JSON file that is read itself"
    return ""
