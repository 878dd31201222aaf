"""Readers, sample sheets, phantoms and downloads."""
