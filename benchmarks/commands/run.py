"""`acbench run`."""

from argparse import ArgumentParser, Namespace

from acbench.benchmarks.suites.runner import run
from acbench.benchmarks.training.run import CHECKPOINT_SECONDS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a TOML file, or a built-in suite; see `acbench list`")
    parser.add_argument("--seeds", metavar="N", help="seeds 0 to N-1, or a list such as 3,4, for every entry")
    parser.add_argument("--steps", metavar="N", help="every run's budget in agent steps, such as 10M")
    parser.add_argument("--jobs", metavar="N", type=int, help="the most runs at once (default: all that fit)")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT")
    parser.add_argument("--dry-run", action="store_true", help="list the runs and the memory that they need")
    parser.add_argument("--out", metavar="DIR", help="the folder for runs and report (default: runs/SUITE)")
    parser.add_argument("--quiet", action="store_true", help="print nothing but errors")
    parser.add_argument(
        "--checkpoint-seconds",
        metavar="S",
        type=float,
        default=CHECKPOINT_SECONDS,
        help="the time between a run's checkpoints (default: %(default)g)",
    )


def execute(arguments: Namespace) -> int:
    run(
        arguments.suite,
        seeds=arguments.seeds,
        steps=arguments.steps,
        jobs=arguments.jobs,
        ray=arguments.ray,
        dry_run=arguments.dry_run,
        out=arguments.out,
        quiet=arguments.quiet,
        checkpoint_seconds=arguments.checkpoint_seconds,
    )
    return 0
