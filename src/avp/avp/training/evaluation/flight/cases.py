"""What is flown: how many drones, with which camera, around people who move or do not."""

from dataclasses import dataclass

SETTLING = 15.0  # s of flight around still people before their poses are scored
BASELINES = ("greedy", "orbit", "hover")
#: Not a flight of its own: `moving` with several people, by the baselines too.
COMPARISON = "baselines"


@dataclass(frozen=True)
class Case:
    description: str
    drones: int = 1
    still: bool = False
    aideck: bool = False

    @property
    def scored_from(self) -> float:
        return SETTLING if self.still else 0.0


CASES = {
    "still": Case("one drone, still people", still=True),
    "moving": Case("one drone, moving people"),
    "two": Case("two drones, moving people", drones=2),
    "aideck_still": Case("one drone, still people", still=True, aideck=True),
    "aideck_moving": Case("one drone, moving people", aideck=True),
    "aideck_two": Case("two drones, moving people", drones=2, aideck=True),
}
