"""Finding and loading models: the victims, and those that the attacks use."""
