"""A user's own code: finding it, hashing it and checking its classes."""
