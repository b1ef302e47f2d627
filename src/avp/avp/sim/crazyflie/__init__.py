"""A simulated Crazyflie that real cflib connects to."""
