"""`acbench list`."""

import subprocess
import sys

import pytest

from acbench import InputError
from acbench.benchmarks.catalogue import catalogue
from acbench.benchmarks.training.plan import make_plan
from acbench.models.registry import algorithms
from acbench.wrappers.names import ATARI_57

BUILT_IN = [name for name, found in algorithms().items() if found.__module__.startswith("acbench.")]


def test_the_command_lists_everything_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "acbench", "list"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    words = set(done.stdout.replace(",", " ").split())
    assert words >= {
        *BUILT_IN,
        "tuned",
        "quick",
        "atari5",
        "atari6",
        "atari57",
        "control",
        "classic",
        *ATARI_57,
    }
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"keras", "tensorflow", "jax", "pandas", "scipy", "matplotlib", "ray"}


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_setting_is_listed_with_its_help_and_a_default_that_can_be_typed(name):
    settings = algorithms()[name].Settings
    section = catalogue(name.upper()).split("\n\n")[1]
    typed = dict(line.split()[0].split("=") for line in section.splitlines()[1:] if line[2] != " ")
    assert typed.keys() == settings.model_fields.keys()
    assert settings.parse(settings.spell(typed)) == settings()
    for field in settings.model_fields.values():
        assert " ".join(field.description.split()) in " ".join(section.split())


def test_presets_are_listed_as_runs_get_them():
    tuned = make_plan("ddpg", "Pendulum-v1", preset="tuned").settings
    listed = catalogue("ddpg").rpartition("\n  tuned ")[2].split()
    assert {f"tau={tuned.tau}", f"noise={tuned.noise}"} <= set(listed)


def test_an_unknown_algorithm_gets_the_nearest_spelling():
    with pytest.raises(InputError, match="Did you mean 'ddpg'"):
        catalogue("ddpgg")
