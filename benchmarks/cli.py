"""The command line: a thin shell over the Python API."""

import argparse
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from absl import app, flags, logging
from absl.flags import argparse_flags

from acbench.wrappers.errors import AcbenchError, InputError, unknown

# Each module has `configure(parser)` and `execute(arguments) -> exit status`. Only one is ever imported.
COMMANDS = {
    "train": ("train", "train one algorithm on one task"),
    "run": ("run", "run a suite, then report it"),
    "report": ("report", "make tables and figures from run folders"),
    "evaluate": ("evaluate", "score a trained policy, and film it"),
    "import": ("import_run", "turn another library's logs into a run folder"),
    "speed": ("speed", "measure throughput beside the peers"),
    "list": ("catalogue", "list algorithms, settings, suites and tasks"),
}


class _Parser(argparse_flags.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _parse(argv: list[str]) -> argparse.Namespace:
    chosen = argv[1] if len(argv) > 1 else "--help"
    if not chosen.startswith("-") and chosen not in COMMANDS:
        raise unknown("command", chosen, COMMANDS)
    parser = _Parser(
        prog="acbench", description="Benchmarks for policy-gradient RL.", inherited_absl_flags=None
    )
    parser.add_argument("--version", action="version", version=version("acbench"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, inherited_absl_flags=None)
        if name == chosen:
            module = import_module(f"acbench.benchmarks.commands.{module_name}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    flags.FLAGS.mark_as_parsed()
    flags.FLAGS.set_default("verbosity", logging.WARNING)
    logging.set_verbosity(logging.WARNING)
    return parser.parse_args(argv[1:] or [chosen])


def main() -> None:
    # As under `python -m`, `module:Name` finds modules in the current folder; installed ones come first.
    sys.path.append(str(Path.cwd()))
    try:
        app.run(lambda arguments: arguments.execute(arguments), flags_parser=_parse)
    except (AcbenchError, OSError) as error:
        print(f"acbench: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt as interruption:
        print(f"acbench: {str(interruption) or 'Interrupted.'}", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
