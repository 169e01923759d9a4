"""What an attack meets, other than a plain classifier."""
