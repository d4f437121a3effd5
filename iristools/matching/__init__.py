"""Comparing templates: two of them, or whole collections."""
