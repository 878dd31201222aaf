"""Fuzzy segmentation of medical images."""
