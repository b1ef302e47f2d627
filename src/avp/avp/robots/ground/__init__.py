"""A robot on wheels, behind the same goals and rules as a drone."""
