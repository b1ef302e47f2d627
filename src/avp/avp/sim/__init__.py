"""The simulator: people, a room, a renderer and a Crazyflie."""
