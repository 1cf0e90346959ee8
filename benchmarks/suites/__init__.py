"""Running many runs: suite files, scheduling and the live display."""
