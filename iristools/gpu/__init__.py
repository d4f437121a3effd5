"""The back end of `--device cuda`: networks and the matcher through torch."""
