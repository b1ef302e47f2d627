"""Policies that choose the next view: a camera of a rig, or a place to fly to."""
