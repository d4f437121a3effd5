"""Seeded artificial near-infrared eyes, with known identity, geometry and mask."""
