"""Recordings after the networks have run over them: what policies train on."""
