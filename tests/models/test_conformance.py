"""What every registered algorithm must do. tests/conformance_cases says how each is run."""

import copy
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from conformance_cases import all_cases
from toy_tasks import CUES, ENDLESS, LEFT, RIGHT

from acbench.benchmarks.training import checkpoints
from acbench.benchmarks.training.learner import Learner
from acbench.benchmarks.training.plan import make_plan
from acbench.models import backend
from acbench.models.deep_agent import DeepAgent
from acbench.models.registry import algorithms

GAMMA = 0.8
UPDATES_IN_A_STRETCH = 5
ALGORITHMS = {name: agent for name, agent in algorithms().items() if agent.__module__.startswith("acbench.")}
CASES = all_cases()


def new_learner(case, seed=0, task=None):
    env = task or case.task or CUES[case.kind]
    plan = make_plan(case.algorithm, env, seed=seed, settings=case.settings | {"gamma": GAMMA})
    return closing(Learner(plan, threads=1))


class Step(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    metrics: dict | None


def advance(learner):
    observations, step, taken = learner.envs.observation, learner.envs.step, []
    learner.envs.step = lambda actions: (taken.append(actions.copy()), step(actions))[1]
    metrics = learner.advance().metrics
    del learner.envs.step
    return Step(observations, taken[0], metrics)


def stretch(learner):
    """Advances through a few updates, to a point where a checkpoint may be written. Returns what happened."""
    steps, updates, agent = [], 0, learner.agent
    while updates < UPDATES_IN_A_STRETCH or not agent.settled:
        assert agent.step < agent.settings.steps, "too few calls of `observe` returned metrics"
        step = advance(learner)
        steps.append(step._replace(metrics={key: float(x) for key, x in (step.metrics or {}).items()}))
        updates += step.metrics is not None
    return {"steps": steps, "state": copy.deepcopy(learner.snapshot())}


def finish(learner):
    steps = []
    while learner.agent.step < learner.agent.settings.steps:
        steps.append(advance(learner))
    return steps


class Watch:
    """Notes what is compiled, how often its Python runs, and the type of each TensorFlow variable."""

    def __init__(self):
        self.compiled, self.python_runs, self.without_xla, self.variables = [], Counter(), [], {}

    @contextmanager
    def watching(self, deep):
        original = backend.Compiled.__init__

        def init(compiled, function, convolutional, *rest, **options):
            def counted(*arguments):
                self.python_runs[compiled] += 1
                return function(*arguments)

            original(compiled, counted, convolutional, *rest, **options)
            self.compiled.append((function, compiled))
            self.without_xla += [function] if convolutional else []

        with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
            patch.setattr(backend.Compiled, "__init__", init)
            if deep and backend.start().backend == "tensorflow":
                import tensorflow as tf

                stack.enter_context(tf.variable_creator_scope(self._create))
            yield

    def _create(self, create, **options):
        variable = create(**options)
        self.variables.setdefault(variable.dtype.name, []).append(variable.name)
        return variable


class Run:
    """One whole run with seed 0, which all checks of a case share."""

    def __init__(self, case, learner, watch):
        self.case, self.agent, self.watch = case, learner.agent, watch
        self.envs_at_start = copy.deepcopy(learner.envs.snapshot())
        self.error_at_start = self.agent.error() if self.agent.measure == "error" else None
        self.first, self.second = stretch(learner), stretch(learner)
        self.compiled_early = len(watch.compiled)
        self.steps = self.first["steps"] + self.second["steps"] + finish(learner)


def is_deep(case):
    return issubclass(ALGORITHMS[case.algorithm], DeepAgent)


@pytest.fixture(scope="module")
def run(request):
    case, watch = request.param, Watch()
    with ExitStack() as stack:
        with watch.watching(is_deep(case)):
            run = Run(case, stack.enter_context(new_learner(case)), watch)
        yield run


@pytest.fixture(scope="module")
def second_learner(run, tmp_path_factory):
    """Resumes from the run's checkpoint. To save compiling a third, it then goes back to its own start."""
    folder = checkpoints.Checkpoints(tmp_path_factory.mktemp("checkpoint"))
    folder.save(1, run.first["state"])
    with new_learner(run.case) as learner:
        start = copy.deepcopy(learner.snapshot())
        assert learner.restore(checkpoints.load(folder.paths()[0]))
        resumed = stretch(learner)
        assert learner.restore(start)
        return {"resumed": resumed, "repeated": stretch(learner)}


def for_cases(applies=lambda case: True):
    cases = [case for case in CASES if case.algorithm in ALGORITHMS]
    return pytest.mark.parametrize(
        "run",
        [
            # Every test lists every case, because pytest shares a fixture by its place in the list.
            pytest.param(
                case,
                id=case.name,
                marks=[pytest.mark.backend] * is_deep(case)
                + [pytest.mark.inapplicable] * (not applies(case)),
            )
            for case in cases
        ],
        indirect=True,
    )


def controls(case):
    return ALGORITHMS[case.algorithm].measure == "return"


def policy_actions(policy, cue, rows=64):
    return policy(np.full(rows, cue, np.int32), np.ones(rows, bool), np.random.default_rng(0))


def test_every_algorithm_has_a_case_for_each_action_kind():
    needed = {(name, kind) for name, agent in ALGORITHMS.items() for kind in agent.action_kinds}
    assert {(case.algorithm, case.kind) for case in CASES} == needed
    assert len({case.name for case in CASES}) == len(CASES)


@for_cases(controls)
def test_learns_the_best_action_for_each_cue(run):
    task = gymnasium.make(CUES[run.case.kind]).unwrapped
    for cue in (LEFT, RIGHT):
        assert np.mean([task.reward(cue, action) for action in policy_actions(run.agent.policy(), cue)]) > 0.8


@for_cases(lambda case: not controls(case))
def test_halves_its_prediction_error(run):
    assert run.agent.error() < run.error_at_start / 2


@for_cases(lambda case: case.value is not None)
def test_bootstraps_at_a_time_limit_and_not_at_a_terminal(run):
    agent = run.agent
    if run.case.task:
        with new_learner(run.case, task=CUES[run.case.kind]) as learner:
            finish(learner)
            agent = learner.agent
    states = np.int32([ENDLESS, LEFT, RIGHT])
    states = backend.ops.convert_to_tensor(states) if is_deep(run.case) else states
    endless, left, right = np.asarray(run.case.value(agent, states))
    assert endless == pytest.approx(1 / (1 - GAMMA), rel=0.1)
    assert max(left, right) < 1.5


@for_cases()
def test_a_new_learner_continues_bit_for_bit_from_a_checkpoint(run, second_learner):
    np.testing.assert_equal(second_learner["resumed"], run.second)


@for_cases()
def test_repeats_exactly_under_seed_0(run, second_learner):
    np.testing.assert_equal(second_learner["repeated"], run.first)


@for_cases()
def test_acts_differently_under_another_seed_in_the_same_environments(run):
    with new_learner(run.case, seed=1) as learner:
        assert learner.envs.restore(copy.deepcopy(run.envs_at_start))
        assert any(not np.array_equal(advance(learner).actions, step.actions) for step in run.steps)


@for_cases(controls)
def test_its_policy_acts_as_it_does_and_changes_nothing(run):
    late = run.steps[-len(run.steps) // 5 :]
    cues, actions = (np.concatenate(column) for column in list(zip(*late, strict=True))[:2])
    tolerance = 0.25 * run.agent.spaces.action_scale[1] if run.agent.spaces.continuous else 0
    before = copy.deepcopy(run.agent.snapshot())
    for cue in (LEFT, RIGHT):
        evaluated = np.median(policy_actions(run.agent.policy(), cue), axis=0)
        assert np.all(np.abs(evaluated - np.median(actions[cues == cue], axis=0)) <= tolerance)
    np.testing.assert_equal(run.agent.snapshot(), before)


@for_cases(is_deep)
def test_its_saved_policy_acts_the_same(run, tmp_path):
    agent = run.agent
    agent.policy().model.save(tmp_path / "policy.keras")
    model = backend.keras.saving.load_model(tmp_path / "policy.keras")
    loaded = agent.policy_from(model, agent.spaces, agent.settings)
    for cue in (LEFT, RIGHT):
        np.testing.assert_allclose(
            policy_actions(loaded, cue), policy_actions(agent.policy(), cue), rtol=1e-5
        )


@for_cases(is_deep)
def test_traces_once(run):
    runs_in_a_trace = {"tensorflow": 1, "jax": 2}[backend.chosen_backend()]
    for function, compiled in run.watch.compiled:
        assert len(compiled.traces) <= 1, function
        assert run.watch.python_runs[compiled] == runs_in_a_trace * len(compiled.traces), function
    assert len(run.watch.compiled) == run.compiled_early, "functions are compiled during training"


@for_cases(is_deep)
def test_compiles_under_xla(run):
    assert run.watch.python_runs
    assert not run.watch.without_xla


@for_cases(lambda case: is_deep(case) and backend.chosen_backend() == "tensorflow")
def test_holds_no_int32_variable(run):
    """TensorFlow keeps those on the host, where a function compiled for a GPU cannot reach them."""
    assert "float32" in run.watch.variables
    assert not run.watch.variables.get("int32")
