"""Detection the iris: a network proposes eyes, another outlines each, and the pixels refine the result."""
