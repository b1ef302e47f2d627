"""How scout learns what a view is worth, with no labels."""
