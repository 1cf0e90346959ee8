"""What agents with Keras networks have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar, Literal

from acbench.models.agent import Agent
from acbench.models.backend import Device, Model
from acbench.models.policy import NetworkPolicy
from acbench.models.settings import Settings
from acbench.wrappers.spaces import Spaces

Precision = Literal["auto", "float32", "bfloat16"]


class DeepSettings(Settings):
    deterministic: bool = False
    """On a GPU, use only kernels that repeat bit for bit. A CPU always does."""


class DeepAgent[SettingsT: DeepSettings](Agent[SettingsT]):
    Settings = DeepSettings
    transient: ClassVar[tuple[str, ...]] = ("_policy", "precision")
    precision = "float32"
    """What the network's trunk computes in."""

    @abstractmethod
    def export(self) -> Model:
        """What becomes `policy.keras`, sharing the agent's weights. See models.policy for its form."""

    @classmethod
    def policy_from(cls, model: Model, spaces: Spaces, settings: SettingsT) -> NetworkPolicy:
        return NetworkPolicy(model, spaces, settings.eval_greedy)

    def policy(self) -> NetworkPolicy:
        return self._policy

    @cached_property
    def _policy(self) -> NetworkPolicy:
        return self.policy_from(self.export(), self.spaces, self.settings)


def resolve_precision(wanted: Precision, spaces: Spaces, device: Device) -> str:
    if wanted == "auto":
        return "bfloat16" if spaces.pixels and device.fast_bfloat16 else "float32"
    return wanted
