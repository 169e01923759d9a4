"""The tables, as CSV, Markdown and LaTeX."""
