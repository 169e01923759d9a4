"""The main tables and their captions, as CSV, Markdown and LaTeX."""
