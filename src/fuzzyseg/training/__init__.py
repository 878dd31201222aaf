"""Trainers: examples in, a model file out."""
