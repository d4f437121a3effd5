"""What `import iristools` offers. The commands call the same code."""
