"""`run.py`, and the stages that it calls."""
