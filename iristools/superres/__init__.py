"""Super-resolution: each method is a function `enlarge(image, shape, model, context)`."""
