"""The columns that every manifest has."""

GEOMETRY = ("pupil_x", "pupil_y", "pupil_r", "iris_x", "iris_y", "iris_r")
COLUMNS = (
    *("path", "image", "mask", "eye", "subject", "sequence", "capture", "status", "reason"),
    *(*GEOMETRY, "native_r"),
)
STATUSES = ("ok", "failed", "excluded")
