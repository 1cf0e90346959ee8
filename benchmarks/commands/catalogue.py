"""`acbench list`."""

from argparse import ArgumentParser, Namespace

from acbench.benchmarks.catalogue import catalogue


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("algorithm", nargs="?", metavar="ALGORITHM", help="list its settings and presets")


def execute(arguments: Namespace) -> int:
    print(catalogue(arguments.algorithm))
    return 0
