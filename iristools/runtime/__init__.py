"""How a run is carried out: the loop over samples, workers, cores and signals."""
