"""The settings that shape an environment."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class EnvOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    protocol: Literal["noop", "sticky", "gymnasium"] = "gymnasium"
    """On Atari, `noop` (Mnih 2015) or `sticky` (Machado 2018); elsewhere `gymnasium`."""
    life_loss_terminal: bool = False
    """Atari: a lost life is a terminal for learning; the game goes on."""
    fire: bool = False
    """Atari: press FIRE to start a game, and in place of the first action after a lost life."""
    clip_rewards: bool = False
    """Learn from the sign of each reward. Logged scores stay raw."""
    max_frames: int = Field(108_000, ge=64, lt=2**31)
    """Atari: the time limit of a game, in emulator frames."""
    joystick: bool = False
    """Atari: continuous actions (radius, angle, fire)."""
    pixels: bool = False
    """Gymnasium: observe rendered frames, 64x64 over three action repeats (Lillicrap 2015)."""


ATARI_ONLY = ("life_loss_terminal", "fire", "max_frames", "joystick")

PROTOCOLS: dict[str, dict[str, bool]] = {
    "noop": {"life_loss_terminal": True, "fire": True, "clip_rewards": True},  # as OpenAI baselines
    "sticky": {"clip_rewards": True},  # Machado 2018 gives the agent no knowledge of lives
    "gymnasium": {},
}
