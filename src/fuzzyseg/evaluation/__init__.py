"""Metrics, statistics and tables."""
