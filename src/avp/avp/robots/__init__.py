"""Robots, and the logic that keeps them inside a fence and clear of people."""
