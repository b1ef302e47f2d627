"""Active visual perception: robots that move to where they see people best."""
