"""From records to figures, intervals, tests and flags."""
