"""A victim behind a URL."""
