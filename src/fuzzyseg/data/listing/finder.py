"""Resolve a sheet's paths, which may come from a system with other separators, case rules or accents."""

import os

from fuzzyseg.data.listing.naming import fold


class Finder:
    """Finds paths that are relative to ``root``, listing each folder once."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.listings: dict[str, dict[str, bool]] = {}
        self.spellings: dict[str, dict[str, str]] = {}

    def listing(self, folder: str) -> dict[str, bool]:
        """The names in a folder, and whether each is a file. It is much quicker than a stat for each row."""
        if folder not in self.listings:
            try:
                with os.scandir(folder) as items:
                    self.listings[folder] = {i.name: i.is_file() for i in items if i.is_file() or i.is_dir()}
            except OSError, ValueError:
                self.listings[folder] = {}
        return self.listings[folder]

    def files(self, folder: str) -> tuple[str, ...]:
        names = sorted(name for name, is_file in self.listing(folder).items() if is_file and name[0] != ".")
        return tuple(os.path.join(folder, name) for name in names)

    def find(self, text: str) -> tuple[str, bool | None]:
        """Give the absolute path and whether it is a file; None if nothing is there."""
        path = os.path.normpath(os.path.join(self.root, text))
        folder, _, name = path.rpartition(os.sep)
        is_file = self.listing(folder or os.sep).get(name)
        if is_file is not None:
            return path, is_file
        as_typed = os.path.join(self.root, os.path.expanduser(text.strip('"').replace("\\", "/")))
        path = self._respell(os.path.normpath(as_typed))
        if not os.path.exists(path) and os.path.exists(as_typed):  # ".." out of a linked folder
            path = os.path.realpath(as_typed)
        return path, os.path.isfile(path) if os.path.exists(path) else None

    def _respell(self, path: str) -> str:
        folder, name = os.path.split(path)
        if not name or os.path.exists(path):
            return path
        folder = self._respell(folder)
        if folder not in self.spellings:
            self.spellings[folder] = {}
            for other in self.listing(folder):
                # Two spellings on disk leave the choice open.
                self.spellings[folder][fold(other)] = "" if fold(other) in self.spellings[folder] else other
        return os.path.join(folder, self.spellings[folder].get(fold(name)) or name)
