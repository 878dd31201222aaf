"""Give cases names that are safe as file names and never collide."""

import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyseg.data.readers.formats import KINDS, VOLUME_KINDS, split_name

_UNSAFE = re.compile(r"[/\\\x00-\x1f\x7f\ud800-\udfff]|^\.")
_LONGEST_BYTES = 200
_LAST_ATTEMPT = 3


@dataclass(slots=True)
class Claim:
    """What asks for a name."""

    #: The file, or the folder of a series.
    path: str
    #: A name that the user gave, which is never changed to make it unique.
    given: str = ""
    frame: int | None = None
    #: Whether it is known to hold several frames, from a DICOM header.
    several: bool = False
    #: Which of a file's several stacks it is.
    stack: int | None = None


def fold(name: str) -> str:
    """Spell alike the names that some file system takes for the same."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def choose_names(claims: Sequence[Claim], root: str) -> tuple[list[str], list[list[int]]]:
    """Name each claim after its stem; where names clash, add its suffix or its folders below ``root``.

    Also gives the groups of claims that still clash: given names, and files that are listed twice.
    """
    attempts = [0] * len(claims)
    names = [_name(claim, root, 0) for claim in claims]
    while True:
        clashes = _clashes(claims, names)
        movers: set[int] = set()
        for group, yielding in clashes:
            free = [i for i in yielding if not claims[i].given] or [i for i in group if not claims[i].given]
            # A plain stem outranks a name that was made up.
            latest = max((attempts[i] for i in free), default=_LAST_ATTEMPT)
            movers.update(i for i in free if attempts[i] == latest < _LAST_ATTEMPT)
        if not movers:
            return names, [group for group, _ in clashes]
        for i in movers:
            attempts[i] += 1
            names[i] = _name(claims[i], root, attempts[i])


def lasting_name(claim: Claim, files: Sequence[str], root: str) -> str:
    """A name that no other file can change: the given one, or else the stem with its folders below ``root``."""
    if len(files) > 1:
        claim = Claim(os.path.dirname(files[0]), claim.given, claim.frame)
    return _name(claim, root, 1)


def _clashes(claims: Sequence[Claim], names: Sequence[str]) -> list[tuple[list[int], list[int]]]:
    """Each group that shares a name, with those of its members that should give way."""
    holders = defaultdict(list)
    for index, name in enumerate(names):
        holders[fold(name)].append(index)
    clashes = [(group, group) for group in holders.values() if len(group) > 1]
    like_frames: dict[str, list[int]] = defaultdict(list)
    for name, group in holders.items():
        stem, _, number = name.rpartition("_")
        if number.isdecimal() and number[0] != "0" and stem in holders:
            like_frames[stem] += group
    for stem, group in like_frames.items():
        clashes += [([i, *group], [i]) for i in holders[stem] if _adds_numbers(claims[i])]
    return clashes


def _adds_numbers(claim: Claim) -> bool:
    kind = KINDS.get(split_name(claim.path)[1])
    if claim.frame is None and kind == "tiff":
        from fuzzyseg.data.readers.tiff import has_frames

        return has_frames(claim.path)
    return claim.frame is None and (claim.several or kind in (*VOLUME_KINDS, "video"))


def _name(claim: Claim, root: str, attempt: int) -> str:
    if claim.given:
        return _safe(claim.given)
    name, suffix = split_name(claim.path)
    if attempt:
        below = claim.path.removeprefix(root + os.sep)
        relative = below if below != claim.path else os.path.relpath(claim.path, root)
        folders = [part for part in relative.split(os.sep)[:-1] if part != os.pardir]
        parts = [*folders, name]
        if attempt >= 2:
            parts.append(suffix[1:].replace(".gz", "-gz") or "dicom")
        if attempt >= 3:
            parts.append(_digest(relative))
        name = "-".join(parts)
    if claim.stack:
        name = f"{name}-{claim.stack}"
    return _safe(name if claim.frame is None else f"{name}_{claim.frame}")


def _safe(name: str) -> str:
    name = _UNSAFE.sub("_", name.strip()) or "_"
    if len(encoded := name.encode()) > _LONGEST_BYTES:
        return f"{encoded[: _LONGEST_BYTES - 9].decode(errors='ignore')}-{_digest(name)}"
    return name


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
