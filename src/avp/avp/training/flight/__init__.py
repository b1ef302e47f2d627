"""Training scout for flight."""
