"""`acbench import`."""

import argparse
import sys

_OPTIONS = {
    "--label": ("TEXT", "what reports call the method (default: the algorithm)"),
    "--steps": ("N", "the budget in agent steps (default: the round number where the log ends)"),
    "--step-column": ("NAME", "the column, or TensorBoard tag, that counts steps"),
    "--score-column": ("NAME", "the column, or TensorBoard tag, that holds scores"),
    "--kind": ("KIND", "what a score is: evaluations, episodes (of training) or means (of such episodes)"),
    "--unit": ("UNIT", "on Atari, what a step column or a monitor's lengths count: steps or frames"),
    "--decimal": ("MARK", "point or comma, for a table whose numbers can be read both ways"),
    "--every": ("N", "the steps between the scores of a .npy array"),
    "--num-envs": ("N", "how many environments ran, if only some of their monitor files are there"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="one run's log file, or the folder that holds its logs")
    parser.add_argument("--algorithm", required=True, metavar="NAME", help="the method; any name")
    parser.add_argument("--env", required=True, help="an Atari game or a Gymnasium id, of any version")
    parser.add_argument("--out", required=True, metavar="RUN", help="the run folder to create")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the run's seed (default: 0)")
    for flag, (metavar, description) in _OPTIONS.items():
        parser.add_argument(flag, metavar=metavar, help=description)


def execute(arguments: argparse.Namespace) -> int:
    # Imported here, so that --help does not wait for pandas.
    from acbench.benchmarks.importing.run import import_run

    options = {name: value for name, value in vars(arguments).items() if name != "execute"}
    record = import_run(**options)
    for note in record.notes:
        print(f"Note: {note}", file=sys.stderr)
    summary = f"{record.label} on {record.env}, {record.steps:,} steps"
    final = "" if record.final_score is None else f", final score {record.final_score:.6g}"
    print(f"{arguments.out}: {summary}{final} ({record.imported_from})")
    return 0
