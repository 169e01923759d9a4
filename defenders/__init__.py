"""Defences: one training loop, and a short file for each method."""
