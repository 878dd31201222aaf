"""``fuzzyseg label``: correct a model's proposals, and keep them as masks to train on."""

from fuzzyseg.commands.label.command import main

__all__ = ["main"]
