"""Jobs on a Ray cluster whose nodes share no folder."""
