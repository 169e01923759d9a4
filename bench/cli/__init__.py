"""The `textsiege` command."""

from textsiege.bench.cli.entry import main

__all__ = ["main"]
