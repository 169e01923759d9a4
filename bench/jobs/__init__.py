"""The work that is done with a trained model, wherever it runs."""
