"""The networks that find entities."""
