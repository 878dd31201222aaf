"""Make one case of the MR sequences of one exam, and choose the one to segment."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.data.listing.sources import Source
from fuzzyseg.data.readers.formats import KINDS, VOLUME_KINDS, split_name
from fuzzyseg.data.readers.legends import sequence_names

#: How each is spelt, the one that the brain presets are made for first, and then the nearest to it.
_SPELLINGS = {
    "t1ce": r"t1w?[ _-]?(?:ce|c|gd|gad|post)|ce-[a-z]+_t1w",
    "t1": r"t1[nw]?|t1[ _-]?pre",
    "flair": r"(?:t2[ _-]?)?flair|t2f",
    "t2": r"t2w?",
    "adc": "adc",
    "dwi": "dwi",
}
#: A case, and its sequence or nnU-Net's channel.
NAMED = re.compile(rf"(?i)(?:(.+?)[_-])??({'|'.join(_SPELLINGS.values())}|(?<=_)\d{{4}})")
_MOST_CHANNELS = 10


def merge_sequences(sources: Sequence[Source]) -> list[Source]:
    """Join the files of a folder whose names differ only in their sequence."""
    groups: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        stem, suffix = split_name(source.path)
        named = len(source.entry.files) == 1 and KINDS.get(suffix) != "dicom" and NAMED.fullmatch(stem)
        key = named and (os.path.dirname(source.path), named[1], suffix, named[2].isdecimal())
        groups[key or id(source)].append(source)
    merged = []
    for shared, group in groups.items():
        if len(group) == 1 or not isinstance(shared, tuple) or not _are_one_case(group, *shared):
            merged += group
            continue
        folder, case, suffix, _ = shared
        first = min(group, key=lambda source: source.path)
        first.entry.sequence_files = tuple(sorted(source.path for source in group))
        first.entry.masks = tuple(dict.fromkeys(mask for source in group for mask in source.entry.masks))
        first.path = os.path.join(folder, case + suffix) if case else folder
        merged.append(first)
    return merged


def _are_one_case(
    group: Sequence[Source], folder: str, case: str | None, suffix: str, numbered: bool
) -> bool:
    """``case_0000`` and ``case_0001`` are as likely two patients, and ``a_t1.png`` and ``a_t2.png`` two moments."""
    masks = {source.entry.masks for source in group}
    shares_mask = len(masks) == 1 and all(masks)
    if not numbered:
        return shares_mask or KINDS[suffix] in VOLUME_KINDS
    numbers = sorted(int(split_name(source.path)[0][-4:]) for source in group)
    if numbers != list(range(len(group))) or len(group) > _MOST_CHANNELS or len(masks) > 1:
        return False
    of_nnunet = fold(os.path.basename(folder)) in ("imagestr", "imagests")
    return shares_mask or of_nnunet or (KINDS[suffix] in VOLUME_KINDS and any(map(str.isdigit, case or "")))


def choose_sequences(sources: Sequence[Source], wanted: int | str | None, skipped: Skipped) -> None:
    """Point each entry at its one sequence. ``wanted`` is a name, or a number from 1."""
    channels = cache(sequence_names)
    for source in sources:
        entry = source.entry
        files = entry.sequence_files or entry.files[:1]
        if not files or not (wanted or len(files) > 1 or KINDS.get(split_name(files[0])[1]) in VOLUME_KINDS):
            continue
        legend, own = (
            channels(os.path.dirname(files[0])),
            [NAMED.fullmatch(split_name(file)[0]) for file in files],
        )
        # One file with no sequence in its name holds all that the legend lists.
        within = len(files) == 1 and (not own[0] or isinstance(wanted, int))
        names = [named[2] if named else split_name(file)[0] for named, file in zip(own, files, strict=True)]
        spellings = [[name] for name in legend] if within else [_with_channel(name, legend) for name in names]
        index = _choice(spellings, wanted)
        # A lone a_t2 may as well be a second time point, so there the pixels decide.
        if (
            index is not None
            and index < len(spellings)
            and (len(spellings) > 1 or "flair" in map(_standard, names))
        ):
            entry.weighting = next(
                (name for name in map(_standard, spellings[index]) if name in _SPELLINGS), ""
            )
        if within:
            entry.sequence = wanted if index is None else index + 1
        elif index is None:
            has = ", ".join(spelt[-1] for spelt in spellings)
            source.problems += (f"{source.path} has no sequence '{wanted}', but {has}",)
        elif len(files) > 1:
            entry.files = (files[index],)
            reason = f"a further sequence of a case; {spellings[index][-1]} was taken, and 'sequence' chooses another"
            skipped.update((file, reason) for file in files if file != files[index])


def _with_channel(name: str, legend: Sequence[str]) -> list[str]:
    return [name, legend[int(name)]] if name.isdecimal() and int(name) < len(legend) else [name]


def _choice(spellings: Sequence[Sequence[str]], wanted: int | str | None) -> int | None:
    if isinstance(wanted, int):
        return wanted - 1 if wanted <= len(spellings) else None
    known = [set(map(_standard, spelt)) for spelt in spellings]
    for name in [_standard(wanted)] if wanted else _SPELLINGS:
        for index, names in enumerate(known):
            if name in names:
                return index
    return None if wanted or not spellings else 0


def _standard(name: str) -> str:
    return next(
        (standard for standard, spelt in _SPELLINGS.items() if re.fullmatch(spelt, fold(name))), fold(name)
    )
