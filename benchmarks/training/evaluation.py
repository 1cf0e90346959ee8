"""Scoring a policy on whole episodes, away from training."""

from collections.abc import Callable

import numpy as np

from acbench.models.agent import Policy
from acbench.models.settings import Settings
from acbench.wrappers.batch import Batch, draw_seeds
from acbench.wrappers.make import make_batch
from acbench.wrappers.names import Task
from acbench.wrappers.spaces import Episode

MOST_ROWS = 10


def evaluation_batch(task: Task, settings: Settings, episodes: int, threads: int) -> Batch:
    options = settings.model_copy(update={"life_loss_terminal": False})
    return make_batch(task, min(episodes, MOST_ROWS), options, threads, settings.eval_step_cap)


def play(
    policy: Policy,
    batch: Batch,
    episodes: int,
    rng: np.random.Generator,
    each_step: Callable[[], None] = lambda: None,
) -> list[Episode]:
    """Each row plays a fixed share of the episodes. Taking the first to finish would favour short ones."""
    quotas = [len(range(row, episodes, batch.size)) for row in range(batch.size)]
    played: list[Episode] = []
    batch.reset(draw_seeds(rng, range(batch.size)))
    starts = np.ones(batch.size, bool)
    while len(played) < episodes:
        each_step()
        transition, finished = batch.step(policy(batch.observation, starts, rng))
        starts = transition.last
        for episode in finished:
            if quotas[episode.row]:
                quotas[episode.row] -= 1
                played.append(episode)
    return played
