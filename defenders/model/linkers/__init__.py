"""The generators that list a mention's candidates, and the rankers that score them."""
