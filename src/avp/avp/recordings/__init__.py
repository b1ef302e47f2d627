"""Recordings in, results out: calibrations, videos, keypoint files, bags and exports."""
