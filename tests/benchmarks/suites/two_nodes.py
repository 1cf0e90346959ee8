"""A Ray cluster of two nodes on loopback. It prints its address, and the id of its second raylet."""

import json
import sys

from ray.cluster_utils import Cluster

NODE = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_log_monitor": False}
CONFIG = {"health_check_period_ms": 1000, "enable_worker_prestart": False, "enable_metrics_collection": False}

cluster = Cluster()
cluster.add_node(**NODE, include_dashboard=False, no_monitor=True, _system_config=CONFIG)
second = cluster.add_node(**NODE)
print(json.dumps([cluster.address, second.all_processes["raylet"][0].process.pid]), flush=True)
sys.stdin.read()
cluster.shutdown()
