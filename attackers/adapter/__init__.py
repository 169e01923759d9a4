"""All that touches TextAttack's classes."""
