"""Bad input gets one line that names its cause, with no framework loaded and nothing written."""

import json
import subprocess
import sys

import pytest
from interruptions import ENVIRONMENT

CARTPOLE = "train a2c CartPole-v1"
REFUSALS = {
    "trian": "Did you mean 'train'?",
    "train a2c": "required: ENV",
    "train ddppg Pendulum-v1": "Did you mean 'ddpg'?",
    "train nowhere:mine pong": "Cannot import 'nowhere'",
    "train a2c pnog": "Did you mean 'pong'?",
    "train a2c CartPole-v9": "Did you mean 'CartPole-v1'?",
    "train a2c ../../pong/x": "Unknown environment",
    "train a2c pong --preset tund": "Did you mean 'tuned'?",
    "train a2c pong --set protocol=stiky": "Did you mean 'sticky'?",
    "train ddpg CartPole-v1": "ddpg needs continuous actions",
    "train a2c tiny_agents:DictSeen-v0": "Dict observations",
    "train a2c tiny_agents:ManyButtons-v0": "MultiDiscrete actions",
    "train ddpg Pendulum-v1 --steps 1e13 --set replay_size=1e13": "Lower replay_size",
    "train ddpg Pendulum-v1 --set batch_size=1e13": "batch_size",
    f"{CARTPOLE} --set learnig_rate=1": "Did you mean 'learning_rate'?",
    f"{CARTPOLE} --set gamma=1.5": "gamma=1.5",
    f"{CARTPOLE} --set gamma=nan": "gamma=nan",
    f"{CARTPOLE} --set learning_rate=inf": "learning_rate=inf",
    f"{CARTPOLE} --set learning_rate=fast": "learning_rate=fast",
    f"{CARTPOLE} --set gamma": "KEY=VALUE",
    f"{CARTPOLE} --set gamma=0.9 Gamma=0.8": "given twice",
    f"{CARTPOLE} --set envs=1e9": "envs=1e9",
    f"{CARTPOLE} --set hidden=1e9": "hidden=1e9",
    f"{CARTPOLE} --set n_steps=1e12": "n_steps",
    f"{CARTPOLE} --set recurrent=true lstm_cells=1e9": "lstm_cells",
    f"{CARTPOLE} --set protocol=sticky": "is for Atari games",
    f"{CARTPOLE} --steps 0": "steps=0",
    f"{CARTPOLE} --steps nan": "steps=nan",
    f"{CARTPOLE} --steps 1e999999999": "steps=1e999999999",
    f"{CARTPOLE} --seed -1": "A seed is",
    f"{CARTPOLE} --seed one": "A seed is",
    f"{CARTPOLE} --threads 0": "threads must be",
    f"{CARTPOLE} --threads 1000000": "threads must be",
    f"{CARTPOLE} --checkpoint-seconds nan": "checkpoint_seconds must be",
    f"{CARTPOLE} --out mine/notes.txt": "is a file",
    f"{CARTPOLE} --out mine": "is not a run folder",
    "evaluate mine": "is not a run folder",
}

# One process for all the cases, since starting Python is most of their cost.
TRY_EACH = """
import contextlib, io, json, pathlib, sys, traceback
from acbench.benchmarks.cli import main
results = {}
for line in sys.argv[1:]:
    sys.argv, status = ["acbench", *line.split()], None
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main()
        except SystemExit as end:
            status = end.code
        except Exception:
            traceback.print_exc()
    loaded = sorted({"keras", "tensorflow", "jax"} & set(sys.modules))
    results[line] = status, said.getvalue(), loaded, sorted(map(str, pathlib.Path().rglob("*")))
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusals")
    (folder / "mine").mkdir()
    (folder / "mine/notes.txt").touch()
    command = [sys.executable, "-c", TRY_EACH, *REFUSALS]
    return json.loads(subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, timeout=300))


@pytest.mark.parametrize("line", REFUSALS)
def test_refusal(line, results):
    status, said, loaded, files = results[line]
    assert said.startswith("acbench: ") and said.count("\n") == 1 and REFUSALS[line] in said
    assert (status, loaded, files) == (2, [], ["mine", "mine/notes.txt"])


def test_help_names_every_command_and_imports_none():
    command = [sys.executable, "-X", "importtime", "-m", "acbench", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {"train", "run", "report", "evaluate", "import", "speed", "list"} <= set(result.stdout.split())
    assert "numpy" not in result.stderr
