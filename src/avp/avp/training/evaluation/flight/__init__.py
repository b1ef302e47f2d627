"""`avp evaluate flight`: policies for drones, on simulated flights."""
