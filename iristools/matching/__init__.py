"""Comparing templates."""

MAX_ROTATION = 18.0  # degrees each way, by default
