"""A search only proposes. These decide whether a text is a success."""
