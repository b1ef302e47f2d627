"""Prepared scenes to trained policies, and their evaluation."""
