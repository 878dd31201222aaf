"""Shapes that were drawn on pictures in an annotation tool, and saved as JSON or XML."""
