"""The training loop, with the evaluation, logging and checkpoints around it."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean
from typing import Protocol

from acbench.benchmarks import records
from acbench.benchmarks.files import replacing
from acbench.benchmarks.training import provenance
from acbench.benchmarks.training.checkpoints import Checkpoints
from acbench.benchmarks.training.clock import Clock
from acbench.benchmarks.training.divergence import check_arrays, finite_values
from acbench.benchmarks.training.evaluation import evaluation_batch, play
from acbench.benchmarks.training.learner import Advance, make_learner
from acbench.benchmarks.training.logs import Logs
from acbench.benchmarks.training.plan import Plan
from acbench.benchmarks.training.progress import Status
from acbench.benchmarks.training.resuming import fall_back_to_sound
from acbench.benchmarks.training.seeding import Stream, generator
from acbench.models.agent import Metrics
from acbench.models.deep_agent import DeepAgent

METRIC_ROWS = 500  # over a whole run
FEWEST_STEPS_BETWEEN_METRICS = 500
SECONDS_BETWEEN_STATUSES = 0.5
CHECKPOINT_SHARE = 0.01  # of the run's time, at most: slow checkpoints are spaced further apart


class Watcher(Protocol):
    def say(self, text: str) -> None: ...

    def show(self, status: Status) -> None: ...


class Trainer:
    """Takes one run from its latest checkpoint to its end. The caller holds the folder's lock."""

    def __init__(
        self,
        plan: Plan,
        folder: Path,
        record: records.RunRecord,
        watcher: Watcher,
        should_stop: Callable[[], bool],
    ) -> None:
        self._plan, self._folder, self._record = plan, folder, record
        self._watcher, self._should_stop = watcher, should_stop
        self._settings = plan.settings
        self._checkpoints = Checkpoints(folder / records.CHECKPOINTS)
        self._clock = Clock()
        self._metric_every = max(self._settings.steps // METRIC_ROWS, FEWEST_STEPS_BETWEEN_METRICS)
        self._recent: deque[float] = deque(maxlen=records.RECENT_EPISODES)
        self._metrics: Metrics = {}
        self._score: float | None = None  # of the latest evaluation
        self._evaluated_at = self._logged_at = 0

    def run(self, threads: int, checkpoint_seconds: float) -> None:
        """Raises KeyboardInterrupt, with a checkpoint written, if asked to stop."""
        with ExitStack() as stack:
            self._learner = stack.enter_context(closing(make_learner(self._plan, threads)))
            self._agent = self._learner.agent
            lengths = self._resume()
            self._describe_machine(threads, resumed=bool(lengths))
            self._logs = stack.enter_context(closing(Logs(self._folder, lengths, self._agent.step)))
            self._train(checkpoint_seconds)
            self._finish()

    def _train(self, checkpoint_seconds: float) -> None:
        agent, settings, clock = self._agent, self._settings, self._clock
        next_status, next_checkpoint = 0.0, clock.seconds + checkpoint_seconds
        while agent.step < settings.steps and not self._reached_score():
            if self._crossed(self._evaluated_at, settings.eval_every):
                self._evaluate(settings.eval_episodes)
            now = clock.seconds
            if now >= next_status:
                next_status = now + SECONDS_BETWEEN_STATUSES
                self._show()
            if (now >= next_checkpoint or self._should_stop()) and agent.settled:
                self._checkpoint()
                cost = clock.seconds - now
                next_checkpoint = now + cost + max(checkpoint_seconds, cost / CHECKPOINT_SHARE)
            self._take(self._learner.advance())
        self._take(self._learner.halt())

    def _reached_score(self) -> bool:
        goal = self._settings.stop_score
        if goal is None or len(self._recent) < records.RECENT_EPISODES:
            return False
        return self._agent.settled and fmean(self._recent) >= goal

    def _take(self, advance: Advance) -> None:
        episodes, metrics = advance
        step = self._agent.step
        for episode in episodes:
            self._logs.write(records.EPISODES, step, *episode[1:], round(self._clock.seconds, 2))
            self._recent.append(episode.score)
        if metrics:
            self._metrics = metrics
            self._clock.start_timing(step)  # the first update has compiled everything
        if self._crossed(self._logged_at, self._metric_every) and self._agent.settled:
            self._log_metrics()

    def _crossed(self, since: int, every: int) -> bool:
        return every > 0 and self._agent.step // every > since // every

    def _finish(self) -> None:
        """A resumed run may have done any part of this already."""
        step = self._agent.step
        if self._logged_at < step:
            self._log_metrics()
        check_arrays(self._learner.snapshot(), step)
        if self._settings.final_episodes:
            if self._evaluated_at < step:
                self._evaluate(self._settings.final_episodes)
            self._record.final_score = self._score
        with self._clock.untimed(step):
            if isinstance(self._agent, DeepAgent):
                with replacing(self._folder / records.POLICY) as scratch:
                    self._agent.policy().model.save(scratch)
            self._agent.finish()
            self._save(keep=1)
            self._record.status = "finished"
            self._write_record()

    def _evaluate(self, episodes: int) -> None:
        step = self._agent.step
        finite_values(self._metrics, step)
        with self._clock.untimed(step):
            results = [(self._agent.error(), 0)] if self._agent.measure == "error" else self._play(episodes)
        mean = finite_values({"evaluation_score": fmean(score for score, _ in results)}, step)
        for score, length in results:
            self._logs.write(records.EVALUATIONS, step, float(score), length)
        self._logs.scalars(step, mean)
        self._evaluated_at, self._score = step, mean["evaluation_score"]

    def _play(self, episodes: int) -> list[tuple[float, int]]:
        rng = generator(self._plan.seed, Stream.EVALUATION, self._agent.step)
        threads = self._record.threads or 1
        with closing(evaluation_batch(self._plan.task, self._settings, episodes, threads)) as batch:
            played = play(self._agent.policy(), batch, episodes, rng, self._stop_evaluating_if_asked)
        return [(episode.score, episode.length) for episode in played]

    def _stop_evaluating_if_asked(self) -> None:
        """An evaluation can take minutes. It changes nothing until it ends, so it can be done again."""
        if self._should_stop() and self._agent.settled:
            self._checkpoint()

    def _log_metrics(self) -> None:
        step, values = self._agent.step, dict(self._metrics)
        if self._recent:
            values["training_score"] = fmean(self._recent)
        if speed := self._clock.speed(step):
            values["steps_per_second"] = speed
        self._logs.scalars(step, finite_values(values, step))
        self._logged_at, self._metrics = step, {}

    def _show(self) -> None:
        step = self._agent.step
        finite_values(self._metrics, step)  # on a large budget, logged metrics are far apart
        self._logs.flush()
        score = fmean(self._recent) if self._recent and self._agent.measure == "return" else self._score
        self._watcher.show(Status(step, self._settings.steps, score, self._clock.present_speed(step)))

    def _checkpoint(self) -> None:
        step = self._agent.step
        with self._clock.untimed(step):
            self._save(keep=2)
            self._write_record()
        if self._should_stop():
            raise KeyboardInterrupt(f"Stopped at step {step:,}. Run the same command to continue.")

    def _save(self, keep: int) -> None:
        learner, step = self._learner.snapshot(), self._agent.step
        check_arrays(learner, step)
        state = {
            "learner": learner,
            "logs": self._logs.commit(),
            "recent": list(self._recent),
            "metrics": finite_values(self._metrics, step),
            "score": self._score,
            "evaluated_at": self._evaluated_at,
            "logged_at": self._logged_at,
            **self._clock.snapshot(),
        }
        self._checkpoints.save(step, state, keep)

    def _resume(self) -> dict[str, int]:
        """Restores the latest sound checkpoint, if there is one, and returns the logs' lengths at it."""
        state = fall_back_to_sound(self._folder, self._watcher.say)
        if state is None:
            return {}
        exact = self._learner.restore(state["learner"])
        self._recent.extend(state["recent"])
        self._metrics, self._score = state["metrics"], state.get("score")
        self._evaluated_at, self._logged_at = state["evaluated_at"], state["logged_at"]
        self._clock.restore(state)
        self._watcher.say(f"Resuming at step {self._agent.step:,}.")
        if not exact:
            self._note(
                f"The environments could not be replayed, so episodes restarted at {self._agent.step}."
            )
        return state["logs"]

    def _describe_machine(self, threads: int, resumed: bool) -> None:
        device, record = self._learner.device, self._record
        for name, value in provenance.machine(self._agent, device, threads).items():
            if resumed and getattr(record, name) != value:
                self._note(f"Up to step {self._agent.step}, {name} was {getattr(record, name)}.")
            setattr(record, name, value)
        where = "GPU" if device and device.gpu else "CPU"
        self._watcher.say(
            f"Training on the {where}: {record.hardware}; {record.backend}, {record.precision}."
        )
        self._write_record()

    def _note(self, text: str) -> None:
        self._record.notes.append(text)
        self._watcher.say(text)

    def _write_record(self) -> None:
        record = self._record
        record.steps = self._agent.step
        record.frames = record.steps * self._learner.frames_per_step
        record.seconds = round(self._clock.seconds, 2)
        record.steps_per_second = round(self._clock.speed(record.steps), 1) or None
        record.write(self._folder)
