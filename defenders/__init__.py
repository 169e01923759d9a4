"""Defences: one training loop, and a short file for each method."""

from textsiege.defenders.base import Defender
from textsiege.defenders.methods.normalise import normalise
from textsiege.defenders.methods.synonyms import SynonymDefender
from textsiege.defenders.step import Step

__all__ = ["Defender", "Step", "SynonymDefender", "normalise"]
