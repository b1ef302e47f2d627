"""ACTOR (paper 3), trained."""

from dataclasses import replace

import numpy as np

from avp.viewpoint.papers.agent import Agent
from avp.viewpoint.papers.settings import ActorSettings
from avp.viewpoint.papers.state import Knowledge
from avp.viewpoint.papers.triangulated import triangulated
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.rig import Situation

OUTPUTS = ("turns",)


class Actor(Agent[ActorSettings]):
    def __init__(self, file: PolicyFile, seed: int) -> None:
        super().__init__(file, seed, ActorSettings, OUTPUTS)

    def _decide(self, situation: Situation, known: Knowledge) -> np.ndarray | None:
        joints = triangulated(situation)
        if situation.may_stop and joints.all():
            return None
        return self._run(replace(known, triangulated=joints[None]))["turns"]
