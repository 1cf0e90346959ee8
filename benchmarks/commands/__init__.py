"""One module per command: its arguments, and the call to the Python API."""
