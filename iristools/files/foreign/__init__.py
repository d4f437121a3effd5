"""Other programs' files: circles, masks and networks, and how their names find our samples."""
