"""A transformers classifier as a victim: its tokens, its forward passes and its loading."""
