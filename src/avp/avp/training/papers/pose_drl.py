"""Trains Pose-DRL."""

from avp.training.papers.pose_drl_env import PoseDrlEnv
from avp.training.papers.reinforce import COPIES, SEQUENCES, Reinforce
from avp.training.papers.tables import Tables
from avp.training.trainer import Exam, Setup
from avp.viewpoint.papers.pose_drl import OUTPUTS
from avp.viewpoint.papers.settings import PoseDrlSettings

_FIRST_ERROR = 150.0  # mm, about, after one view: what tau is a share of


class PoseDrlTrainer(Reinforce):
    Settings = PoseDrlSettings
    outputs = OUTPUTS
    default_steps = 160

    def __init__(self, setup: Setup) -> None:
        tables = Tables.of(setup.scenes, labels=True)
        env = PoseDrlEnv(tables, setup.settings, SEQUENCES * COPIES, COPIES)
        super().__init__(setup, env)
        one_target = setup.settings.target == "one"
        self.exam = Exam("monocular", "hip_aligned_mm", ("auto",), env.tau * _FIRST_ERROR, one_target)
