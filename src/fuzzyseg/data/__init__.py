"""Readers, sample sheets, phantoms and downloads.

Images' paths stay strings here: pathlib is several times slower, which tells at 100,000 files.
"""
