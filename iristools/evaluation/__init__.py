"""From scores to error rates, in one pass and bounded memory."""
