"""Everything that is read or written: images, tables, sample sets, templates, scores and models."""
