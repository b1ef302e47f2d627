"""Which camera is badly calibrated or out of step, judged by the people in a recording."""
