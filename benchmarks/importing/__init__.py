"""Other libraries' logs, turned into run folders."""
