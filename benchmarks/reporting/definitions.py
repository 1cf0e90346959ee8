"""The names of the ways to score runs and to plot them. Light, so that `--help` starts at once."""

DEFINITIONS = {
    "final": "final evaluation",
    "last100": "last 100 training episodes",
    "best": "best evaluation",
    "peak": "peak of mean evaluation",
    "last10": "last 10 evaluations",
    "late_training": "training, last tenth",
    "late_evaluation": "evaluation, last tenth",
}

# The rest exist to score runs the way that a published source did.
SCORES = ("final", "last100", "best")

AXES = ("frames", "steps")

PROTOCOL_NAMES = {
    "noop": "no-op starts",
    "sticky": "sticky actions",
    "human_starts": "human starts",
    "gymnasium": "Gymnasium",
}
