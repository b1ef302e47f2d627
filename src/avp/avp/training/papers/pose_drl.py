"""Trains Pose-DRL."""

from avp.training.papers.pose_drl_env import FIRST_ERROR, PoseDrlEnv
from avp.training.papers.reinforce import COPIES, SEQUENCES, Reinforce
from avp.training.papers.tables import Tables
from avp.training.trainer import Exam, Setup
from avp.viewpoint.chooser import Views
from avp.viewpoint.papers.pose_drl import OUTPUTS
from avp.viewpoint.papers.settings import PoseDrlSettings

_EXAM_VIEWS: tuple[Views, ...] = ("auto", 3, 4, 5)  # by "auto" alone, chance would pick the checkpoint


class PoseDrlTrainer(Reinforce):
    Settings = PoseDrlSettings
    outputs = OUTPUTS

    def __init__(self, setup: Setup) -> None:
        self.default_steps = 240 if setup.fine_tuning else 900
        tables = Tables.of(setup.scenes, labels=True)
        env = PoseDrlEnv(tables, setup.settings, SEQUENCES * COPIES, COPIES)
        super().__init__(setup, env)
        one_target = setup.settings.target == "one"
        self.exam = Exam("monocular", "hip_aligned_mm", _EXAM_VIEWS, 1000 * env.tau * FIRST_ERROR, one_target)
