"""Training runs, suites, reports and the command line."""
