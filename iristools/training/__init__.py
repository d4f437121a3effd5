"""Making models. Imported only when iris-train runs."""

# For each task, the module with its `Course` (see `course.Course`), or with `prepare` and `fit` alone.
TASKS = {
    "segmenter": "iristools.training.segmenter",
    "net": "iristools.training.net",
    "srcnn": "iristools.training.srcnn",
    "sae": "iristools.training.sae",
    "pca": "iristools.training.pca",
    "gmm": "iristools.training.gmm",
    "fuser": "iristools.training.fuser",
    "code": "iristools.training.code",
}
