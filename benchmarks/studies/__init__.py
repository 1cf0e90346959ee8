"""Measurements that are not training runs, each with its figure."""
