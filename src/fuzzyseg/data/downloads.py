"""Fetch, verify and unpack the public sets, and write their sample sheets."""

import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzyseg.data.entry import Entry
from fuzzyseg.errors import InputError, suggest


@dataclass(frozen=True)
class PublicSet:
    credit: str
    #: Each zip archive's address, with its checksum as ``algorithm:digest``.
    archives: Mapping[str, str]
    #: Adds what the set's authors say of a case.
    annotate: Callable[[Entry], Entry]


def _annotate_breast(entry: Entry) -> Entry:
    """Each image is of another patient, and the normal ones have no mask."""
    lesion = bool(entry.masks)
    return replace(
        entry, patient=entry.case, lesion=lesion, columns={"type": "lesion" if lesion else "normal"}
    )


def _annotate_cheng(entry: Entry) -> Entry:
    return replace(entry, lesion=True, columns={"type": entry.columns.get("type", "")})


_TCIA = "https://www.cancerimagingarchive.net/wp-content/uploads"
_FIGSHARE = "https://ndownloader.figshare.com/files"

PUBLIC_SETS = {
    "breast": PublicSet(
        "BrEaST: Pawłowska et al., Sci Data 11:148 (2024), doi:10.7937/9WKK-Q141, CC BY 4.0",
        {
            f"{_TCIA}/BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip": (
                "sha256:c32e49cdfa54042e065582d0cb35978b5fc5e5b5e461b33bf773fb50cfdad355"
            )
        },
        _annotate_breast,
    ),
    "cheng": PublicSet(
        "Cheng et al., PLoS ONE 10(10) (2015), doi:10.6084/m9.figshare.1512427, CC BY 4.0",
        {
            f"{_FIGSHARE}/3381290": "md5:74b949ad33f042e6e103523091cd1428",
            f"{_FIGSHARE}/3381296": "md5:7e8a875500d2c8a346f270538e29890e",
            f"{_FIGSHARE}/3381293": "md5:8227bf6080cb71f15a88be8d25c79ae7",
            f"{_FIGSHARE}/3381302": "md5:b378a80d6174e5317d59eb28430c6652",
        },
        _annotate_cheng,
    ),
}


def download(name: str, folder: Path, archives: Mapping[str, str] | None = None) -> Path:
    """Put a public set into ``folder`` and give its ``samples.csv``, which is written last.

    ``archives`` replaces the set's addresses and checksums, for a mirror. An archive that is already
    there and intact is not fetched again.
    """
    # The report reads the credits above, and should not wait for these imports.
    import pooch

    from fuzzyseg.data.listing.datasets import list_entries
    from fuzzyseg.data.listing.sheets import write_sheet
    from fuzzyseg.storage.atomic import write_text

    if name not in PUBLIC_SETS:
        raise InputError(f"there is no public set '{name}'; {suggest(name, PUBLIC_SETS)}")
    public = PUBLIC_SETS[name]
    images = folder.absolute() / "images"
    for address, checksum in (archives or public.archives).items():
        try:
            archive = pooch.retrieve(
                address, checksum, path=folder / "archives", progressbar=sys.stderr.isatty()
            )
            # pooch.Unzip would take a file that an interrupted run left half written for done.
            with zipfile.ZipFile(archive) as packed:
                packed.extractall(images)
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{address}: could not be fetched, verified and unpacked: {error}") from None
    write_text(folder / "CREDIT.txt", public.credit + "\n")
    sheet = folder / "samples.csv"
    write_sheet([public.annotate(entry) for entry in list_entries(folder=images)], sheet)
    return sheet
