"""A policy file for the papers' agents that gives set answers, and keeps the states it was shown."""

import numpy as np

from avp.viewpoint.policy_file import PolicyInfo


class ScriptedFile:
    name = "scripted"

    def __init__(self, turn=(1.0, 0.1), stop=-10.0, **settings):
        self.info = PolicyInfo(method="scripted", settings=settings)
        self.outputs = {"turns": np.array([turn]), "stop": np.array([stop])}
        self.states = []

    def require(self, inputs, outputs):
        self.inputs = inputs

    def run(self, **state):
        assert {name: (None, *part.shape[1:]) for name, part in state.items()} == self.inputs
        self.states.append(state)
        return self.outputs
