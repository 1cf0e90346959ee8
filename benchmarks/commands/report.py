"""`acbench report`."""

import argparse

from acbench.benchmarks.reporting.definitions import AXES, DEFINITIONS, SCORES


def configure(parser: argparse.ArgumentParser) -> None:
    scores = ", ".join(f"{name} ({DEFINITIONS[name]})" for name in SCORES)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run folder, or any folder above some")
    parser.add_argument("--out", metavar="DIR", help="the report folder (default: report, in the first DIR)")
    parser.add_argument("--score", default="final", metavar="NAME", help=f"{scores}; default: %(default)s")
    parser.add_argument(
        "--axis",
        default="frames",
        metavar="UNIT",
        help=f"{' or '.join(AXES)}, for Atari curves; default: %(default)s",
    )
    parser.add_argument("--quiet", action="store_true", help="print nothing")


def execute(arguments: argparse.Namespace) -> int:
    from acbench.benchmarks.reporting.report import report  # pandas and matplotlib would slow down --help

    report(
        arguments.folders, arguments.out, score=arguments.score, axis=arguments.axis, quiet=arguments.quiet
    )
    return 0
