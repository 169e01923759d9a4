"""A user's own code: finding it, keying it and checking its classes."""
