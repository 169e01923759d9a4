"""The stages of a run, in the order that `bench/run.py` calls them."""
