"""`python -m avp.ros.start NODE [--ros-args ...]`: what `ros2 run avp NODE` does, without ros2."""

import sys
from importlib import import_module

if __name__ == "__main__":
    import_module(f"avp.ros.nodes.{sys.argv.pop(1)}").main()
