"""Iris recognition from small images and poor video."""

__version__ = "0.1.0"
