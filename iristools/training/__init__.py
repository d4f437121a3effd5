"""Making models. Imported only when iris-train runs, and by the GPU back end."""
