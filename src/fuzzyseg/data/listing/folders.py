"""Find the images and masks in a folder."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from fuzzyseg.data.listing.headers import read_headers
from fuzzyseg.data.listing.layout import Layout
from fuzzyseg.data.listing.pairing import Pairing
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.data.listing.sources import Source, complete
from fuzzyseg.data.readers.formats import SUPPORTED, detached_data, kind_of, split_name
from fuzzyseg.data.readers.legends import LEGENDS
from fuzzyseg.data.scan import Header
from fuzzyseg.errors import InputError
from fuzzyseg.storage.atomic import HIDDEN, KEPT
from fuzzyseg.storage.ledger import LEDGERS, own_files

_LEGENDS = tuple(os.sep + name for name in LEGENDS)


def read_folder(folder: Path, skipped: Skipped) -> tuple[list[Source], list[str]]:
    """Give a source for each image or series below a folder, and the problems of the folder as a whole."""
    root = os.path.abspath(folder)
    if not os.path.isdir(root):
        raise InputError(
            f"{folder}: {'not a folder' if os.path.exists(root) else 'the folder does not exist'}"
        )
    problems: list[str] = []
    layout, headers = survey(root, dict(walk(root, problems)), skipped, cached=True)
    pairing = Pairing(layout, headers, skipped, by_slice=True)
    problems += [f"{path}: {problem}" for path, problem in sorted(pairing.problems.items())]
    if not (sources := pairing.sources):
        problems.append(no_images(folder, skipped))
    for source in sources:
        source.cells["folder"] = layout.column(source.path)
    if not any(source.cells["folder"] for source in sources):
        for source in sources:
            del source.cells["folder"]
    complete(sources, headers, root)
    return sources, problems


def no_images(folder: object, skipped: Skipped) -> str:
    return f"{folder}: the folder holds no {SUPPORTED} images. {skipped.summary()}".strip()


def survey(
    root: str, kinds: Mapping[str, str], skipped: Skipped, *, cached: bool = False
) -> tuple[Layout, dict[str, Header]]:
    """Sort files with their kinds by name, and read the headers that say more."""
    data = {data for path in kinds for data in detached_data(path)}
    kinds = {path: kind for path, kind in kinds.items() if path not in data and not path.endswith(_LEGENDS)}
    skipped.update((path, "its format is unsupported") for path, kind in kinds.items() if not kind)
    layout = Layout(root, {path: kind for path, kind in kinds.items() if kind})
    wanted = {path: kind for path, kind in kinds.items() if kind != "mat" or path not in layout.masks}
    return layout, read_headers(wanted, root if cached else None, layout.masks)


def walk(root: str, problems: list[str]) -> Iterator[tuple[str, str]]:
    """Give each file with its kind, if it has one. Links are followed, but no folder is entered twice.

    What fuzzyseg itself wrote is passed over, or its masks would be taken for references.
    """
    seen, ours = set(), set[str]()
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
        if marker := next((item for item in items if item.name == HIDDEN), None):
            if marker.is_file() and marker.path not in ours and folder != root:
                continue
            names = [name for ledger in LEDGERS for name in own_files(Path(folder), ledger)]
            ours.update(os.path.join(folder, name) for name in (*names, "data/phantoms", "data/download"))
        for item in items:
            if (
                item.name.startswith(".")
                or item.name == "__MACOSX"
                or item.path in ours
                or KEPT.search(item.name)
            ):
                continue
            if item.is_symlink() and not os.path.exists(item):
                if split_name(item.name)[1]:
                    problems.append(f"{item.path}: the link leads nowhere")
            elif item.is_file():
                yield item.path, kind_of(item.path)
            elif item.is_dir() and not item.is_symlink():
                folders.append(item.path)
            # A link to a folder above would bring in everything beside the dataset.
            elif item.is_dir() and not Path(real).is_relative_to(os.path.realpath(item)):
                links.append(item.path)
