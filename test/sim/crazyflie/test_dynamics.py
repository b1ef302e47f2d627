import subprocess
import sys


def test_the_simulated_drone_does_not_load_pytorch_nor_block_it():
    code = "import sys, avp.sim.crazyflie.vehicle; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
