"""`acbench evaluate`."""

from argparse import ArgumentParser, Namespace
from statistics import stdev

from acbench.benchmarks.training.trained import evaluate


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a finished run's folder, which is left as it is")
    parser.add_argument("--episodes", metavar="N", help="default: as many as the run's final evaluation")
    parser.add_argument("--protocol", metavar="P", help="on Atari, noop or sticky (default: the run's own)")
    parser.add_argument("--seed", metavar="N", default=0)
    parser.add_argument("--video", metavar="FILE", help="film the first episode, as .mp4 or .webm")
    parser.add_argument("--algorithm", metavar="MODULE:NAME", help="where your own algorithm is now")
    parser.add_argument("--threads", metavar="N", type=int, help="CPU threads (default: one for each core)")


def execute(arguments: Namespace) -> int:
    result = evaluate(
        arguments.run,
        episodes=arguments.episodes,
        protocol=arguments.protocol,
        seed=arguments.seed,
        video=arguments.video,
        algorithm=arguments.algorithm,
        threads=arguments.threads,
    )
    scores = result.scores
    spread = (
        f", deviation {stdev(scores):.4g}, from {min(scores):.6g} to {max(scores):.6g}" if scores[1:] else ""
    )
    episodes = f"{len(scores):,} episode{'s' if scores[1:] else ''}"
    print(f"{result.env} ({result.protocol}), {episodes}: mean score {result.mean:.6g}{spread}")
    if arguments.video:
        print(f"{arguments.video} shows the first, which scored {scores[0]:.6g}.")
    return 0
