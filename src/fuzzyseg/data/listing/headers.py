"""What listing needs from DICOM and .mat headers, and from annotations."""

from collections.abc import Collection, Mapping, Sequence

from fuzzyseg.data.patients import stand_in
from fuzzyseg.data.scan import Header
from fuzzyseg.storage.cache import hash_files, remembered

_CACHE_VERSION = 3


def read_headers(
    kinds: Mapping[str, str], owner: object = None, masks: Collection[str] = ()
) -> dict[str, Header]:
    """Describe the DICOM, .mat and annotation files among paths with their kinds. ``masks`` join no series.

    With an ``owner``, the sheet or folder that lists them, the answer is cached.
    """
    dicoms, mats, drawn = (
        sorted(p for p in kinds if kinds[p] == kind) for kind in ("dicom", "mat", "drawings")
    )

    def describe() -> list[Header]:
        headers = []
        if dicoms:
            from fuzzyseg.data.listing import series

            headers += series.describe(dicoms, masks)
        if mats:
            from fuzzyseg.data.readers import cheng

            headers += map(cheng.describe, mats)
        if drawn:
            from fuzzyseg.data.readers.drawings import documents

            headers += map(documents.describe, drawn)
        return headers

    if not (paths := dicoms + mats + drawn) or owner is None:
        return dict(zip(paths, describe(), strict=True))
    # One record for all files, as a series is made of several. Stand-ins change with the user's key.
    key = _CACHE_VERSION, stand_in(""), hash_files(paths, ("headers", owner))
    return {
        path: Header(*row)
        for path, row in zip(paths, remembered("headers", owner, key, describe), strict=True)
    }


def group_series(paths: Sequence[str], headers: Mapping[str, Header]) -> list[tuple[str, ...]]:
    """Gather each series' slices in order. Other images stand alone, and what is no image is left out."""
    groups: dict[int | str, list[str]] = {}
    for path in paths:
        header = headers.get(path)
        if header is None or not (header.skipped or header.marks is not None):
            groups.setdefault((header and header.series) or path, []).append(path)
    return [
        tuple(sorted(group, key=lambda path: headers[path].rank) if len(group) > 1 else group)
        for group in groups.values()
    ]
