"""``fuzzyseg segment``: files in; masks, overlays and measurements out. It needs no Snakemake."""

from fuzzyseg.commands.segment.command import main

__all__ = ["main"]
