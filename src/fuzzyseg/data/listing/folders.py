"""Find the images and masks in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from fuzzyseg.data.listing.headers import read_headers
from fuzzyseg.data.listing.layout import Layout
from fuzzyseg.data.listing.sources import Source, complete
from fuzzyseg.data.readers.formats import SUPPORTED, kind_of, split_name
from fuzzyseg.errors import InputError
from fuzzyseg.storage.atomic import HIDDEN, KEPT
from fuzzyseg.storage.ledger import LEDGERS, own_files


def read_folder(folder: Path) -> tuple[list[Source], list[str]]:
    """Give a source for each image or series below a folder, and the problems of the folder as a whole."""
    root = os.path.abspath(folder)
    if not os.path.isdir(root):
        raise InputError(
            f"{folder}: {'not a folder' if os.path.exists(root) else 'the folder does not exist'}"
        )
    problems: list[str] = []
    kinds = dict(walk(root, problems))
    layout = Layout(root, list(kinds))
    headers = read_headers({path: kinds[path] for path in layout.images}, root)
    sources = layout.pair(headers, problems)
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
    return {path: kinds[path] for path in Layout(root, list(kinds)).images}


def walk(root: str, problems: list[str]) -> Iterator[tuple[str, str]]:
    """Give each image file with its kind. Links are followed, but no folder is entered twice.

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
                if kind := kind_of(item.path):
                    yield item.path, kind
            elif item.is_dir() and not item.is_symlink():
                folders.append(item.path)
            # A link to a folder above would bring in everything beside the dataset.
            elif item.is_dir() and not Path(real).is_relative_to(os.path.realpath(item)):
                links.append(item.path)
