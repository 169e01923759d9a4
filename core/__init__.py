"""What the other folders share: examples, tasks, texts and files. It needs NumPy at most."""
