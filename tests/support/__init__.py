"""Data, models and peers that several tests share."""
