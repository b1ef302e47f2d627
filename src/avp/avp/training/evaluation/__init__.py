"""Compares methods on held-out scenes. See docs/evaluate.md."""
