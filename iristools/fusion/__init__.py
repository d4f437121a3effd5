"""From the frames of a sequence to one picture."""
