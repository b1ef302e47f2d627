"""Trains ACTOR."""

from avp.training.papers.actor_env import ActorEnv
from avp.training.papers.reinforce import COPIES, SEQUENCES, Reinforce
from avp.training.papers.tables import Tables
from avp.training.trainer import Exam, Setup
from avp.viewpoint.papers.actor import OUTPUTS
from avp.viewpoint.papers.settings import ActorSettings


class ActorTrainer(Reinforce):
    Settings = ActorSettings
    outputs = OUTPUTS
    exam = Exam("pairwise", "error_mm", (3, 4, 5))

    def __init__(self, setup: Setup) -> None:
        self.default_steps = 300 if setup.fine_tuning else 1300
        tables = Tables.of(setup.scenes, labels=False)
        super().__init__(setup, ActorEnv(tables, setup.settings, SEQUENCES * COPIES, COPIES))
