"""A method that trains in milliseconds: it learns to look from across the last view, or from beside it."""

import numpy as np
import torch
from pydantic import BaseModel

from avp.training.methods import METHODS, Method
from avp.training.trainer import Exam
from avp.viewpoint.policies import LEARNED_RIG_POLICIES


def register(monkeypatch):
    trainer = f"{__name__}:ToyTrainer"
    for name, method in {
        "toy": Method(trainer, takes_rooms=True),
        "toy_with_features": Method(trainer, reads_features=True),
    }.items():
        monkeypatch.setitem(METHODS, name, method)
        monkeypatch.setitem(LEARNED_RIG_POLICIES, name, f"{__name__}:ToyPolicy")


class ToyPolicy:
    def __init__(self, file, seed):
        file.require({"cosines": (None, 1)}, ["scores"])
        self._file = file

    def choose(self, situation):
        if not situation.taken:
            return 0
        axes = np.array([camera.rotation[:, 2] for camera in situation.cameras])
        scores = self._file.run(cosines=(axes @ axes[situation.taken[-1]])[:, None])["scores"]
        scores[list(situation.taken)] = -np.inf
        return int(scores.argmax())


class ToyNetwork(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)
        self.for_training_only = torch.nn.Parameter(torch.randn(3))
        with torch.no_grad():
            self.layer.weight[:] = torch.tensor([1.0, 0.0])  # the neighbouring camera: the worst choice

    def forward(self, cosines):
        return self.layer(torch.cat([cosines, cosines**2], dim=1))[:, 0]


class ToyTrainer:
    class Settings(BaseModel, frozen=True):
        aim: float = 0.0  # the cosine between two views that it learns to like
        rate: float = 0.2

    outputs = ("scores",)
    default_steps = 30
    exam = Exam("pairwise", "total_mm", (2,))

    def __init__(self, setup):
        self.network = ToyNetwork().to(setup.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), setup.settings.rate)
        self._setup, self._replay = setup, np.zeros((0, 1), np.float32)

    def examples(self):
        return [{"cosines": np.linspace(-1, 1, count, dtype=np.float32)[:, None]} for count in (5, 1)]

    def step(self, index, steps):
        self._replay = np.concatenate([self._replay, torch.rand(8, 1).numpy() * 2 - 1])
        cosines = torch.tensor(self._replay, device=self._setup.device)
        loss = (self.network(cosines) + (cosines[:, 0] - self._setup.settings.aim) ** 2).square().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return {"loss": loss.item()}

    def state(self):
        return {"replay": self._replay}

    def restore(self, state):
        self._replay = state["replay"]

    def close(self):
        pass
