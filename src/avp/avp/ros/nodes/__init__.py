"""One module a node. Each has `main`, and `Settings`, its parameters."""
