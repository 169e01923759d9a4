"""A file for each defence, and three for what several of them share."""
