"""`acbench.load_policy` and `acbench.evaluate`: using a finished run. Neither writes to its folder."""

from contextlib import closing, nullcontext, suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from acbench.benchmarks import records
from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.training import checkpoints
from acbench.benchmarks.training.evaluation import evaluation_batch, play
from acbench.benchmarks.training.plan import Plan, check_threads, parse_seed, stored_plan
from acbench.benchmarks.training.seeding import Stream, generator
from acbench.benchmarks.training.video import check_video_path, filming, renderable
from acbench.models import backend
from acbench.models.agent import Agent, Policy
from acbench.models.deep_agent import DeepAgent
from acbench.models.settings import Settings, parse_count
from acbench.wrappers.errors import InputError, choose
from acbench.wrappers.make import make_batch
from acbench.wrappers.options import PROTOCOLS
from acbench.wrappers.spaces import Spaces

MOST_EPISODES = 100_000


class TrainedPolicy:
    """Acts as the run's evaluations did, on one raw observation or a batch, in the environment's units."""

    def __init__(self, policy: Policy, spaces: Spaces, rng: np.random.Generator) -> None:
        self.spaces = spaces
        self._policy, self._rng = policy, rng
        self._starts = np.ones(0, bool)

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        batch, shape = np.asarray(observations), self.spaces.observation_shape
        if batch.shape == shape:
            return self(batch[None])[0]
        if batch.shape[1:] != shape or not batch.ndim:
            raise InputError(
                f"This policy takes an observation of shape {shape}, or a batch; got {batch.shape}."
            )
        if self.spaces.pixels and batch.dtype.kind == "f":
            raise InputError(
                "This policy takes raw pixels, as integers from 0 to 255; it scales them itself."
            )
        starts = self._starts if len(self._starts) == len(batch) else np.ones(len(batch), bool)
        self._starts = np.zeros(len(batch), bool)
        return self._policy(batch.astype(self.spaces.observation_dtype), starts, self._rng)

    def reset(self, rows: ArrayLike | None = None) -> None:
        """Makes a recurrent policy forget the past: in every row, or those that a mask or indices pick."""
        picked = np.asarray(rows)
        if rows is None:
            self._starts[:] = True
        elif picked.size and self._starts.size:
            self._starts[picked] = True


class Evaluation(NamedTuple):
    env: str
    protocol: str
    scores: list[float]
    """The raw score of each whole episode."""
    lengths: list[int]
    """In agent steps."""

    @property
    def mean(self) -> float:
        return fmean(self.scores)


def load_policy(
    run: str | Path, *, seed: int | str = 0, algorithm: str | type[Agent] | None = None
) -> TrainedPolicy:
    """`seed` drives a policy that samples. `algorithm` is for one that has moved, or is in a script."""
    plan = _finished_plan(Path(run), algorithm)
    rng = generator(parse_seed(seed), Stream.EVALUATION)
    with closing(make_batch(plan.task, 1, plan.settings)) as batch:
        spaces = batch.spaces
    return TrainedPolicy(_policy(Path(run), plan, spaces), spaces, rng)


def evaluate(
    run: str | Path,
    *,
    episodes: int | str | None = None,
    protocol: str | None = None,
    seed: int | str = 0,
    video: str | Path | None = None,
    algorithm: str | type[Agent] | None = None,
    threads: int | None = None,
) -> Evaluation:
    """Plays fresh episodes: by default as many as the final evaluation, under the run's own protocol."""
    plan = _finished_plan(Path(run), algorithm)
    if plan.agent_class.measure == "error":
        raise InputError(f"{plan.agent_class.name} predicts values, so it has no policy of its own to score.")
    settings = plan.settings.model_copy(update=_protocol_settings(plan, protocol))
    count = _episode_count(settings, episodes)
    rng = generator(parse_seed(seed), Stream.EVALUATION)  # no evaluation in training is at step 0
    check_threads(threads)
    threads = threads or backend.available_cores()
    if video is not None:
        check_video_path(Path(video))
    task = plan.task if video is None else renderable(plan.task, plan.settings)
    with (
        closing(evaluation_batch(task, settings, count, threads)) as batch,
        nullcontext() if video is None else filming(task, batch, Path(video)) as film,
    ):
        played = play(_policy(Path(run), plan, batch.spaces, threads), batch, count, rng, spectator=film)
    played.sort(key=lambda episode: episode.row)  # the filmed episode comes first
    scores, lengths = [episode.score for episode in played], [episode.length for episode in played]
    return Evaluation(plan.task.name, settings.protocol, scores, lengths)


def _finished_plan(folder: Path, algorithm: str | type[Agent] | None) -> Plan:
    record = RunRecord.read(folder)
    if record.imported_from:
        raise InputError(f"{folder} holds an imported run, which has scores but no policy.")
    if record.status == "failed":
        raise InputError(f"{folder} has no policy, because its run failed: {record.error}")
    if record.status != "finished":
        raise InputError(f"{folder} has no policy yet. Run its training command again to finish it.")
    return stored_plan(record, algorithm)


def _episode_count(settings: Settings, episodes: int | str | None) -> int:
    if episodes is None:
        return settings.final_episodes or settings.eval_episodes
    with suppress(InputError):
        if 1 <= (count := parse_count(episodes)) <= MOST_EPISODES:
            return count
    raise InputError(f"episodes is a whole number from 1 to {MOST_EPISODES:,}, not {episodes!r}.")


def _protocol_settings(plan: Plan, protocol: str | None) -> dict[str, object]:
    """Pressing FIRE for the agent is part of a protocol, unless the user chose."""
    if protocol is None or (protocol := choose("protocol", protocol, PROTOCOLS)) == plan.settings.protocol:
        return {}
    if not plan.task.is_atari or protocol == "gymnasium":
        allowed = "noop or sticky" if plan.task.is_atari else "gymnasium"
        raise InputError(f"The protocol of {plan.task.name} is {allowed}, not {protocol}.")
    return {"protocol": protocol, "fire": plan.overrides.get("fire", PROTOCOLS[protocol].get("fire", False))}


def _policy(folder: Path, plan: Plan, spaces: Spaces, threads: int | None = None) -> Policy:
    if issubclass(plan.agent_class, DeepAgent):
        return plan.agent_class.policy_from(_load_model(folder, threads), spaces, plan.settings)
    paths = checkpoints.Checkpoints(folder / records.CHECKPOINTS).paths()
    if not paths or not (state := checkpoints.load(paths[0])):
        raise InputError(f"The policy of {folder} is in its last checkpoint, which is missing or damaged.")
    agent = plan.agent_class(spaces, plan.settings, generator(plan.seed, Stream.AGENT))
    agent.restore(state["learner"]["agent"])
    return agent.policy()


def _load_model(folder: Path, threads: int | None) -> backend.Model:
    path = folder / records.POLICY
    if not checkpoints.is_sound_zip(path):
        raise InputError(f"{path} is missing or damaged.")
    backend.start(threads)
    return backend.keras.saving.load_model(path, compile=False)
