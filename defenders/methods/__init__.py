"""The defences that are not tied to one task: a file for each method or family of methods."""
