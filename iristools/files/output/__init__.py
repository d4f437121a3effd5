"""Outputs that appear whole, one writer at a time, and replace only their like."""
