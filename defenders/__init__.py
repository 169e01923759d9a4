"""Defences: one training loop, and a short file for each method."""

from .base import Defender, Step

__all__ = ["Defender", "Step"]
