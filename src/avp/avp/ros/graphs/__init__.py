"""The launch graphs: which nodes run, and how arguments and other nodes' settings become their parameters.

`launch/*.launch.py` and `avp launch` both run what is described here.
"""
