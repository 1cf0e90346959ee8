"""`acbench train`."""

from argparse import ArgumentParser, Namespace

from acbench.benchmarks.training.run import CHECKPOINT_SECONDS, train
from acbench.wrappers.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("algorithm", metavar="ALGORITHM", help="see `acbench list`; yours as module:name")
    parser.add_argument("env", metavar="ENV", help="an Atari game, or any Gymnasium id")
    parser.add_argument("--preset", metavar="NAME", help="paper (the default), tuned, ...")
    parser.add_argument("--seed", metavar="N", default=0)
    parser.add_argument("--steps", metavar="N", help="the budget in agent steps, such as 10M")
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        nargs="+",
        action="extend",
        default=[],
        help="see `acbench list ALGORITHM`",
    )
    parser.add_argument("--label", metavar="TEXT", help="what reports call this method")
    parser.add_argument("--out", metavar="RUN", help="the run folder (default: runs/LABEL/ENV/seed-N)")
    parser.add_argument("--threads", metavar="N", type=int, help="CPU threads (default: one for each core)")
    parser.add_argument("--checkpoint-seconds", metavar="S", type=float, default=CHECKPOINT_SECONDS)


def execute(arguments: Namespace) -> int:
    train(
        arguments.algorithm,
        arguments.env,
        preset=arguments.preset,
        seed=arguments.seed,
        steps=arguments.steps,
        settings=_parse_assignments(arguments.set),
        label=arguments.label,
        out=arguments.out,
        threads=arguments.threads,
        checkpoint_seconds=arguments.checkpoint_seconds,
    )
    return 0


def _parse_assignments(assignments: list[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}.")
        if key in settings:
            raise InputError(f"The setting {key!r} is given twice.")
        settings[key] = value.strip("\"'")
    return settings
