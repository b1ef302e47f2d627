"""Cameras, rigid transforms, triangulation and the skeleton. Metres, radians, z up."""
