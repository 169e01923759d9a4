"""Defences: one training loop, and a short file for each method."""

from .base import Defender
from .step import Step

__all__ = ["Defender", "Step"]
