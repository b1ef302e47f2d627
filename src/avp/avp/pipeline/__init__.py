"""The loop of views, perception, fusion and policy, for every source of views."""
