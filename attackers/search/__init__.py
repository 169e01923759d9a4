"""A file for each way to search, and the runner that judges what it finds."""
