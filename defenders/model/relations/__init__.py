"""The networks that read a text with marked spans."""
