"""The training loop, with the evaluation, logging and checkpoints around it."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

from acbench.benchmarks import records
from acbench.benchmarks.files import replacing
from acbench.benchmarks.training import provenance
from acbench.benchmarks.training.checkpoints import Checkpoints
from acbench.benchmarks.training.evaluation import evaluation_batch, play
from acbench.benchmarks.training.learner import make_learner
from acbench.benchmarks.training.logs import Logs, logs_reach
from acbench.benchmarks.training.plan import Plan
from acbench.benchmarks.training.progress import Status
from acbench.benchmarks.training.seeding import Stream, generator
from acbench.models.agent import Metrics
from acbench.models.deep_agent import DeepAgent
from acbench.wrappers.errors import AcbenchError

METRIC_ROWS = 500  # over a whole run
FEWEST_STEPS_BETWEEN_METRICS = 500
RECENT_EPISODES = 32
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
        self._metric_every = max(self._settings.steps // METRIC_ROWS, FEWEST_STEPS_BETWEEN_METRICS)
        self._recent: deque[float] = deque(maxlen=RECENT_EPISODES)
        self._metrics: Metrics = {}
        self._evaluated_at = self._logged_at = 0
        self._origin = time.monotonic()  # of the run's clock, which stands still between processes
        self._timed_steps, self._timed_seconds = 0, 0.0
        self._lap: tuple[int, float] | None = None

    def run(self, threads: int, checkpoint_seconds: float) -> None:
        """Raises KeyboardInterrupt, with a checkpoint written, if asked to stop."""
        with ExitStack() as stack:
            self._learner = stack.enter_context(closing(make_learner(self._plan, threads)))
            self._agent = self._learner.agent
            self._describe_machine(threads)
            lengths = self._resume()
            self._logs = stack.enter_context(closing(Logs(self._folder, lengths, self._agent.step)))
            self._train(checkpoint_seconds)
            self._finish()

    def _train(self, checkpoint_seconds: float) -> None:
        agent, settings = self._agent, self._settings
        next_status, next_checkpoint = 0.0, time.monotonic() + checkpoint_seconds
        while agent.step < settings.steps:
            if self._crossed(self._evaluated_at, settings.eval_every):
                self._evaluate(settings.eval_episodes)
            episodes, metrics = self._learner.advance()
            now = time.monotonic()
            for episode in episodes:
                self._logs.write(records.EPISODES, agent.step, *episode[1:], round(now - self._origin, 2))
                self._recent.append(episode.score)
            if metrics:
                self._metrics = metrics
                self._lap = self._lap or (agent.step, now)  # the first update has compiled everything
            if self._crossed(self._logged_at, self._metric_every) and agent.settled:
                self._log_metrics()
            if now >= next_status:
                next_status = now + 0.5
                self._show()
            if (now >= next_checkpoint or self._should_stop()) and agent.settled:
                self._checkpoint()
                self._stop_if_asked()
                cost = time.monotonic() - now
                next_checkpoint = now + cost + max(checkpoint_seconds, cost / CHECKPOINT_SHARE)

    def _crossed(self, since: int, every: int) -> bool:
        return every > 0 and self._agent.step // every > since // every

    def _finish(self) -> None:
        self._log_metrics()
        if self._settings.final_episodes:
            self._record.final_score = self._evaluate(self._settings.final_episodes)
        if isinstance(self._agent, DeepAgent):
            with replacing(self._folder / records.POLICY) as scratch:
                self._agent.policy().model.save(scratch)
        self._agent.finish()
        self._save(keep=1)
        self._record.status = "finished"
        self._write_record()

    def _evaluate(self, episodes: int) -> float:
        step = self._agent.step
        with self._untimed():
            if self._agent.measure == "error":
                results = [(self._agent.error(), 0)]
            else:
                threads = self._record.threads or 1
                with closing(evaluation_batch(self._plan.task, self._settings, episodes, threads)) as batch:
                    rng = generator(self._plan.seed, Stream.EVALUATION, step)
                    played = play(self._agent.policy(), batch, episodes, rng, self._stop_evaluating_if_asked)
                results = [episode[1:] for episode in played]
        for score, length in results:
            self._logs.write(records.EVALUATIONS, step, score, length)
        self._evaluated_at = step
        mean = fmean(score for score, _ in results)
        self._logs.scalars(step, {"evaluation_score": mean})
        return mean

    def _log_metrics(self) -> None:
        values = self._checked_metrics()
        if self._recent:
            values["training_score"] = fmean(self._recent)
        if speed := self._speed():
            values["steps_per_second"] = speed
        self._logs.scalars(self._agent.step, values)
        self._logged_at, self._metrics = self._agent.step, {}

    def _checked_metrics(self) -> dict[str, float]:
        values = {name: float(value) for name, value in self._metrics.items()}
        for name, value in values.items():
            if not math.isfinite(value):
                raise AcbenchError(f"The run diverged: {name} is {value} at step {self._agent.step:,}.")
        return values

    def _show(self) -> None:
        self._logs.flush()
        score = fmean(self._recent) if self._recent and self._agent.measure == "return" else None
        self._watcher.show(Status(self._agent.step, self._settings.steps, score, self._speed()))

    def _stop_evaluating_if_asked(self) -> None:
        """An evaluation can take minutes. It changes nothing until it ends, so a resumed run does it again."""
        if self._should_stop() and self._agent.settled:
            self._checkpoint()
            self._stop_if_asked()

    def _stop_if_asked(self) -> None:
        if self._should_stop():
            raise KeyboardInterrupt(
                f"Stopped at step {self._agent.step:,}. Run the same command to continue."
            )

    def _checkpoint(self) -> None:
        with self._untimed():
            self._checked_metrics()
            self._save(keep=2)
            self._write_record()

    def _save(self, keep: int) -> None:
        state: dict[str, Any] = {
            "learner": self._learner.snapshot(),
            "logs": self._logs.commit(),
            "recent": list(self._recent),
            "metrics": self._checked_metrics(),
            "evaluated_at": self._evaluated_at,
            "logged_at": self._logged_at,
            "seconds": time.monotonic() - self._origin,
            "timed": [self._timed_steps, self._timed_seconds],
        }
        self._checkpoints.save(self._agent.step, state, keep)

    def _resume(self) -> dict[str, int]:
        """Restores the latest sound checkpoint, if there is one, and returns the logs' lengths at it."""
        for state in self._checkpoints.intact():
            if not logs_reach(self._folder, state["logs"]):
                continue
            exact = self._learner.restore(state["learner"])
            self._recent.extend(state["recent"])
            self._metrics = state["metrics"]
            self._evaluated_at, self._logged_at = state["evaluated_at"], state["logged_at"]
            self._timed_steps, self._timed_seconds = state["timed"]
            self._origin = time.monotonic() - state["seconds"]
            self._watcher.say(f"Resuming at step {self._agent.step:,}.")
            if not exact:
                self._note(
                    f"The environments could not be replayed, so episodes restarted at {self._agent.step}."
                )
            return state["logs"]
        if self._checkpoints.paths():
            raise AcbenchError(
                f"No checkpoint in {self._folder} is sound: they, or the logs beside them, are damaged. "
                f"Delete its {records.CHECKPOINTS} folder to start this run again."
            )
        return {}

    def _describe_machine(self, threads: int) -> None:
        device, record = self._learner.device, self._record
        record.threads = device.threads if device else threads
        machine = {
            "backend": device.backend if device else "numpy",
            "precision": getattr(self._agent, "precision", "float64"),
            "hardware": provenance.hardware(device, record.threads),
            "versions": provenance.versions(device),
            "commit": provenance.commit(),
        }
        for name, value in machine.items():
            if getattr(record, name) not in (None, {}, value) and self._checkpoints.paths():
                self._note(f"Up to step {record.steps}, {name} was {getattr(record, name)}.")
            setattr(record, name, value)
        where = "GPU" if device and device.gpu else "CPU"
        self._watcher.say(
            f"Training on the {where}: {record.hardware}; {record.backend}, {record.precision}."
        )
        record.write(self._folder)

    def _note(self, text: str) -> None:
        self._record.notes.append(text)
        self._watcher.say(text)

    def _write_record(self) -> None:
        record = self._record
        record.steps = self._agent.step
        record.frames = record.steps * self._learner.frames_per_step
        record.seconds = round(time.monotonic() - self._origin, 2)
        record.steps_per_second = round(self._speed(), 1) or None
        record.write(self._folder)

    def _speed(self) -> float:
        if self._lap:
            now = time.monotonic()
            self._timed_steps += self._agent.step - self._lap[0]
            self._timed_seconds += now - self._lap[1]
            self._lap = (self._agent.step, now)
        return self._timed_steps / self._timed_seconds if self._timed_seconds else 0.0

    @contextmanager
    def _untimed(self) -> Iterator[None]:
        self._speed()
        running, self._lap = self._lap, None
        yield
        self._lap = (self._agent.step, time.monotonic()) if running else None
