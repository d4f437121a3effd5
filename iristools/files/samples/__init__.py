"""Sets of samples: one sample, folders, streams, plain images, and their labels."""
