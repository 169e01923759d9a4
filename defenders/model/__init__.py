"""The PyTorch model: reading texts, the forward pass, add-ons, saving and loading."""
