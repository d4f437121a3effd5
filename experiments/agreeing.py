"""Keep the outlines on which an eye's images agree, as model-made labels for databases that have none.

Usage: agreeing.py MANIFEST > MANIFEST

An iris does not change its size, so an outer circle far from the median of its eye is taken to be wrong.
"""

import sys

import polars as pl

TOLERANCE = 0.04  # of the median radius
FEWEST = 3  # images that must agree


def main(manifest: str) -> None:
    found = pl.read_csv(manifest, infer_schema=False).filter(status="ok")
    radius = pl.col("iris_r").cast(float)
    agreeing = found.filter((radius / radius.median().over("eye") - 1).abs() < TOLERANCE)
    agreeing.filter(pl.len().over("eye") >= FEWEST).write_csv(sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
