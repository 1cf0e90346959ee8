"""Timing Stable-Baselines3 and SBX on a case's settings, each in its fastest set-up."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from importlib.metadata import version
from typing import Any

import ale_py
import gymnasium
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack

from acbench.benchmarks.speed.cases import SB3
from acbench.benchmarks.speed.stopwatch import Stopwatch
from acbench.benchmarks.training.plan import Plan
from acbench.models.backend import available_cores
from acbench.models.deterministic import CONVOLUTIONS
from acbench.wrappers.gym import make_one

_MOST_SUBPROCESSES = 16  # each loads torch, so 256 of them would not fit in memory


def time_peer(peer: str, plan: Plan, seconds: float, choice: list[Any] | None) -> dict[str, Any]:
    """`choice` is a vector class, a thread count and a device. Without one, short trials find the fastest."""
    envs: dict[str, VecEnv] = {}  # 256 emulators take a minute to make, so trials share them

    def time(seconds: float, vector: str, threads: int, device: str) -> float:
        if vector not in envs:
            _close(envs)
            envs[vector] = _make_envs(plan, vector)
        torch.set_num_threads(threads)
        with nullcontext() if peer == SB3 else _jax_on(device):
            return _time(peer, plan, seconds, envs[vector], device)

    # As XLA does for acbench on a GPU: choose the fastest convolutions, and multiply in TF32.
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    if choice is None:
        trials = {option: time(seconds / 4, *option) for option in _options(peer, plan)}
        choice = list(max(trials, key=trials.__getitem__))
    steps_per_second = time(seconds, *choice)
    _close(envs)
    package = SB3 if peer == SB3 else "sbx-rl"
    return {
        "steps_per_second": steps_per_second,
        "setup": f"{version(package)}, {choice[2]}, {choice[0]}"
        + (f", {choice[1]} torch thread(s)" if peer == SB3 else ""),
        "choice": choice,
    }


def _close(envs: dict[str, VecEnv]) -> None:
    while envs:
        envs.popitem()[1].close()


def _options(peer: str, plan: Plan) -> list[tuple[str, int, str]]:
    cores = available_cores()
    vectors = ["DummyVecEnv"]
    vectors += ["SubprocVecEnv"] if 1 < plan.settings.envs <= _MOST_SUBPROCESSES else []
    vectors += ["AtariVectorEnv"] if plan.task.is_atari else []
    threads = sorted({min(4**power, cores) for power in range(4)} | {cores}) if peer == SB3 else [cores]
    return list(itertools.product(vectors, threads, _devices(peer, plan)))


def _devices(peer: str, plan: Plan) -> list[str]:
    """A small dense network can be faster on the CPU than on a GPU."""
    has_gpu = torch.cuda.is_available() if peer == SB3 else import_module("jax").default_backend() == "gpu"
    if not has_gpu:
        return ["cpu"]
    return ["cuda"] if plan.spaces.pixels else ["cuda", "cpu"]


def _jax_on(device: str) -> AbstractContextManager[None]:
    jax = import_module("jax")
    return jax.default_device(jax.devices(device)[0])


def _time(peer: str, plan: Plan, seconds: float, envs: VecEnv, device: str) -> float:
    stopwatch = Stopwatch(seconds)
    library = import_module("stable_baselines3" if peer == SB3 else "sbx")
    name = plan.agent_class.name
    policy = "CnnPolicy" if plan.spaces.pixels else "MlpPolicy"
    model = getattr(library, name.upper())(policy, envs, seed=0, device=device, **_ARGUMENTS[name](plan))
    model.set_logger(Logger(None, []))  # its own would leave a folder behind
    model.learn(
        plan.settings.steps, callback=_Timing(stopwatch, getattr(plan.settings, "learning_starts", 0))
    )
    return stopwatch.steps_per_second


class _Timing(BaseCallback):
    def __init__(self, stopwatch: Stopwatch, learning_starts: int) -> None:
        super().__init__()
        self._stopwatch, self._learning_starts = stopwatch, learning_starts

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > self._learning_starts:  # so an update has just ended
            self._stopwatch.updated(self.model.num_timesteps)

    def _on_step(self) -> bool:
        return not self._stopwatch.done


def _make_envs(plan: Plan, vector: str) -> VecEnv:
    size = plan.settings.envs
    if vector == "AtariVectorEnv":
        return _ThreadedAtari(plan.task.name, size)
    vector_class = {"DummyVecEnv": DummyVecEnv, "SubprocVecEnv": SubprocVecEnv}[vector]
    if not plan.task.is_atari:
        task, settings = plan.task, plan.settings
        make = (lambda: make_one(task, settings)) if settings.pixels else task.name
        return make_vec_env(make, size, seed=0, vec_env_cls=vector_class)
    env_id = f"ale_py:{plan.task.name.title().replace('_', '')}NoFrameskip-v4"
    return VecFrameStack(
        make_atari_env(lambda: gymnasium.make(env_id), size, seed=0, vec_env_cls=vector_class), 4
    )


class _ThreadedAtari(VecEnv):
    """ALE's threaded emulators, which acbench uses, offered to the peer too."""

    def __init__(self, game: str, size: int) -> None:
        threads = min(size, available_cores())
        self._emulators = ale_py.AtariVectorEnv(game, size, num_threads=threads, autoreset_mode="SameStep")
        super().__init__(size, self._emulators.single_observation_space, self._emulators.single_action_space)

    def reset(self) -> np.ndarray:
        return self._emulators.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._emulators.send(actions)

    def step_wait(self) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, _ = self._emulators.recv()
        return observations, rewards.astype(np.float32), terminated | truncated, [{} for _ in rewards]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        del self._emulators

    set_attr = env_method = None  # abstract, but never called in training


def _a2c(plan: Plan) -> dict[str, Any]:
    s: Any = plan.settings
    optimizer = {"optimizer_class": RMSpropTFLike if s.optimizer == "rmsprop" else torch.optim.Adam}
    activation = {"activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[s.activation]}
    spread = {"log_std_init": _log_std(plan)} if plan.spaces.continuous else {}
    return {
        "n_steps": s.n_steps,
        "learning_rate": s.learning_rate,
        "gae_lambda": s.gae_lambda,
        "ent_coef": s.entropy_weight,
        "vf_coef": s.value_weight,
        "normalize_advantage": s.normalise_advantages,
        "policy_kwargs": optimizer
        | {"optimizer_kwargs": {"eps": s.epsilon}}
        | activation
        | spread
        | _network(plan),
    }


def _log_std(plan: Plan) -> float:
    """Ours is in half-ranges of the action, and the peer's in the environment's units."""
    return float(np.log(plan.settings.model_dump()["initial_std"] * plan.spaces.action_scale[1].mean()))


def _off_policy(plan: Plan) -> dict[str, Any]:
    s: Any = plan.settings
    return {
        "buffer_size": min(s.replay_size, s.steps),
        "batch_size": s.batch_size,
        "learning_starts": s.learning_starts,
        "gradient_steps": getattr(s, "updates_per_step", 1),
        "policy_kwargs": _network(plan),
    }


def _ddpg(plan: Plan) -> dict[str, Any]:
    s: Any = plan.settings
    zeros = np.zeros(plan.spaces.action_size)
    noise = OrnsteinUhlenbeckActionNoise(zeros, zeros + s.noise_std, s.noise_theta, dt=1)
    return _off_policy(plan) | {"tau": s.tau, "train_freq": 1, "action_noise": noise}


def _dqn(plan: Plan) -> dict[str, Any]:
    s: Any = plan.settings
    return _off_policy(plan) | {
        "train_freq": s.update_every // s.envs,  # the peer counts steps of the whole batch
        "target_update_interval": s.target_every,
        "exploration_initial_eps": s.explore_start,
        "exploration_final_eps": s.explore_end,
    }


def _network(plan: Plan) -> dict[str, Any]:
    """On Atari the peer's default is already the Nature net."""
    layers = {} if plan.task.is_atari else {"net_arch": list(plan.settings.model_dump()["hidden"])}
    return layers | ({"features_extractor_class": _DDPGConvolutions} if plan.settings.pixels else {})


class _DDPGConvolutions(BaseFeaturesExtractor):
    def __init__(self, space: gymnasium.spaces.Box) -> None:
        planes, layers = space.shape[0], []
        for filters, kernel, stride in CONVOLUTIONS:
            layers += [torch.nn.Conv2d(planes, filters, kernel, stride), torch.nn.ReLU()]
            planes = filters
        network = torch.nn.Sequential(*layers, torch.nn.Flatten())
        super().__init__(space, network(torch.zeros(1, *space.shape)).shape[1])
        self.network = network

    def forward(self, images: Any) -> Any:
        return self.network(images)


_ARGUMENTS: dict[str, Callable[[Plan], dict[str, Any]]] = {"a2c": _a2c, "ddpg": _ddpg, "dqn": _dqn}
