"""Trains Pose-DRL."""

from avp.training.papers.pose_drl_env import PoseDrlEnv
from avp.training.papers.reinforce import COPIES, SEQUENCES, Reinforce
from avp.training.papers.tables import Tables
from avp.training.trainer import Exam, Setup
from avp.viewpoint.papers.pose_drl import OUTPUTS
from avp.viewpoint.papers.settings import PoseDrlSettings


class PoseDrlTrainer(Reinforce):
    Settings = PoseDrlSettings
    outputs = OUTPUTS
    default_steps = 400

    def __init__(self, setup: Setup) -> None:
        tables = Tables.of(setup.scenes, labels=True)
        super().__init__(setup, PoseDrlEnv(tables, setup.settings, SEQUENCES * COPIES, COPIES))
        self.exam = Exam("monocular", "hip_aligned_mm", ("auto",), 2.0, setup.settings.target == "one")
