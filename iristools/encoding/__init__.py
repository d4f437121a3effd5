"""From strips or eyes to templates."""

# Each module has an `Encoder` class, as `code.Encoder` describes.
METHODS = {
    "learned": "iristools.encoding.learned",
    "loggabor": "iristools.encoding.loggabor",
    "gabor2d": "iristools.encoding.gabor2d",
    "sift": "iristools.encoding.sift",
}
