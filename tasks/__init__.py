"""A folder for each task, and the readers of data that they share."""
