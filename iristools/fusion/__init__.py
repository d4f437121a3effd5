"""From the strips of a sequence to one strip."""

# Each is a subclass of `method.Fusion`.
METHODS = {
    "robust": "robust:Robust",
    "lq": "paper:LocalQuality",
    "gq": "paper:GlobalQuality",
    "mean": "paper:Mean",
}
