"""What an example is, when an answer is right, and what the metrics are. A file for each task."""
