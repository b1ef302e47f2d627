"""The `avp` command."""
