"""Throughput, measured beside the peers."""
