"""Training one run: its plan, loop, evaluation, logs and checkpoints."""
