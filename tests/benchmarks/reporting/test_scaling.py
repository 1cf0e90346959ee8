import pkgutil

import numpy as np
import pandas as pd

from acbench.benchmarks.suites.file import read_suite
from acbench.benchmarks.suites.library import find_suite


def test_the_suite_claims_speed_ups_only_where_each_worker_had_a_core(runs, write_run):
    def run(workers, cores, speed, episodes=(-21, -9, -1, 5), processor="Zen", **fields):
        machine = {"threads": cores, "hardware": f"{cores} cores of {processor}", "backend": "tensorflow"}
        fields |= {"sweep": {"workers": workers}, "steps_per_second": speed, "env": "pong"}
        write_run(episodes=episodes, **machine, **fields)

    run(1, 1, 100)
    run(1, 1, 100, seed=1)
    run(2, 2, 190, episodes=(-21, 3, 9, 20))
    run(2, 2, 1, seed=1, status="failed")
    run(4, 4, 370, episodes=(-21, -20))
    run(16, 4, 380)
    run(8, 8, 9000, processor="Zz")
    suite = read_suite(find_suite("a3c-scaling"))
    pkgutil.resolve_name(suite.figure)(runs)

    table, nan = pd.read_csv(runs / "scaling" / "scaling.csv"), np.nan
    assert table["workers"].tolist() == [1, 2, 4, 16, 8]
    assert sorted(table["workers"]) == suite.runs[0].sweep["workers"]
    assert table["seeds"].tolist() == [2, 1, 1, 1, 1]
    np.testing.assert_allclose(table["throughput_speed_up"], [1, 1.9, 3.7, nan, nan])
    np.testing.assert_allclose(table["time_speed_up"], [1, 3.8, nan, nan, nan])
    assert "| 16 | 4 | 1 | 380 |  | 3 |  | 12.5 |" in (runs / "scaling" / "scaling.md").read_text()
