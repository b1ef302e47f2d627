"""Calibration files of other tools: reading, checking and writing them."""
