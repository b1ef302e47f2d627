"""The simulated base and scanner under the real driver, on a clock of their own."""

from avp.geometry.skeleton import Skeletons
from avp.robots.ground.drive import Drive, Odometry
from avp.robots.ground.driver import TICK, Driver
from avp.robots.ground.scan import Scan
from avp.robots.surroundings import Surroundings
from avp.sim.ground_base import T_BASE_SCANNER, DifferentialDrive
from avp.sim.ground_scanner import ANGLES, RANGES, Scanner

_TICKS_A_SCAN = 2


class Rover:
    """`drive` must command `base`. Whoever runs it gives the driver its images and skeletons."""

    def __init__(
        self, base: DifferentialDrive, scanner: Scanner, drive: Drive, surroundings: Surroundings
    ) -> None:
        self.base, self.scanner, self.driver = base, scanner, Driver(drive, surroundings)
        self.T_base_scanner = T_BASE_SCANNER
        self._ticks = 0

    @property
    def now(self) -> float:
        return self._ticks * TICK

    def tick(self, people: Skeletons) -> None:
        """Go on by `TICK`, among these true people."""
        self._ticks += 1
        self.base.advance(TICK)
        self.report_odometry()
        if self._ticks % _TICKS_A_SCAN == 0:
            self.report_scan(people)
        self.driver.tick(self.now)

    def report_odometry(self) -> None:
        pose, (speed, turn_rate) = self.base.odometry, self.base.speeds
        self.driver.moved(Odometry(self.now, pose, speed * pose[:2, 0], turn_rate))

    def report_scan(self, people: Skeletons) -> None:
        ranges = self.scanner.scan(self.base.pose @ self.T_base_scanner, people)
        pose = self.base.odometry @ self.T_base_scanner
        self.driver.scanned(Scan.from_ranges(self.now, pose, ANGLES, ranges, RANGES))
