"""The names under which other libraries log steps and scores."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from acbench.benchmarks.importing.log import Hints, Kind
from acbench.wrappers.errors import fold


@dataclass(frozen=True)
class Layout:
    """A library's columns, or its TensorBoard tags."""

    library: str
    step: str | None
    """None for the step that each TensorBoard event carries."""
    scores: dict[str, Kind | None]
    """None where the name does not tell what a row is."""
    seconds: str | None = None
    mark: str | None = None
    """A further column that must be there, where the other names are too common to identify the library."""

    def fits(self, names: Iterable[str]) -> bool:
        present = {fold(name) for name in names}
        has_required = all(fold(name) in present for name in (self.step, self.mark) if name)
        return has_required and any(fold(score) in present for score in self.scores)


_SB3_SCORES: dict[str, Kind | None] = {"eval/mean_reward": "evaluations", "rollout/ep_rew_mean": "means"}

TABLES = (
    Layout("Stable-Baselines3", "time/total_timesteps", _SB3_SCORES, "time/time_elapsed"),
    Layout("OpenAI Baselines", "total_timesteps", {"eprewmean": "means"}, "time_elapsed"),
    Layout("OpenAI Baselines", "misc/total_timesteps", {"eprewmean": "means"}, "misc/time_elapsed"),
    Layout("RLlib", "timesteps_total", {"episode_reward_mean": "means"}, "time_total_s"),
    Layout(
        "Spinning Up",
        "TotalEnvInteracts",
        {"AverageTestEpRet": "evaluations", "AverageEpRet": "means"},
        "Time",
    ),
    Layout("nnabla-rl", "iteration", {"mean": "evaluations"}, mark="std_dev"),
    Layout("ChainerRL", "steps", {"mean": "evaluations"}, "elapsed", mark="stdev"),
    Layout("TensorBoard", "Step", {"Value": None}, mark="Wall time"),
)

EVENTS = (
    Layout("Stable-Baselines3", None, _SB3_SCORES),
    Layout("RLlib", None, {"ray/tune/episode_reward_mean": "means"}),
    Layout("CleanRL", None, {"charts/episodic_return": "episodes"}),
    Layout("TF-Agents", None, {"AverageReturn": "evaluations"}),
)


def find_layout(names: list[str], known: Iterable[Layout], hints: Hints) -> Layout | None:
    """The known layout that `names` follow, amended by the columns that the user chose."""
    layout = next((layout for layout in known if layout.fits(names)), Layout("", None, {}))
    if hints.step_column:
        layout = replace(layout, step=hints.step_column)
    if hints.score_column:
        kinds = {fold(score): kind for score, kind in layout.scores.items()}
        layout = replace(layout, scores={hints.score_column: kinds.get(fold(hints.score_column))})
    if not layout.fits(names):
        return None
    scores = {found: kind for score, kind in layout.scores.items() if (found := spelling(score, names))}
    if hints.kind:
        wanted = next((score for score, kind in scores.items() if kind == hints.kind), next(iter(scores)))
        scores = {wanted: hints.kind}
    return replace(
        layout, step=spelling(layout.step, names), scores=scores, seconds=spelling(layout.seconds, names)
    )


def spelling(wanted: str | None, names: list[str]) -> str | None:
    """`wanted` as `names` spell it, if it is among them."""
    if wanted is None or wanted in names:
        return wanted
    return next((name for name in names if fold(name) == fold(wanted)), None)
