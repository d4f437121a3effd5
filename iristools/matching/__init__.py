"""Comparing templates."""

MAX_ROTATION = 24.0  # degrees each way, by default
