"""Suites on a real Ray cluster of two nodes, which talks to nothing beyond 127.0.0.1."""

import json
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`")


@pytest.fixture
def cluster(bench):
    """The cluster's address, and the raylet of its second node."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # the paths of Ray's sockets must be short
        # Even with usage reporting off, a head that lacks this file asks cloud metadata servers where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        bench.environment |= {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it would report that reporting is off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # take 127.0.0.1, not the route to a public DNS server
        }
        command = [sys.executable, Path(__file__).with_name("two_nodes.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=bench.environment, text=True, **pipes) as nodes:
            address, raylet = json.loads(nodes.stdout.readline())
            yield address, psutil.Process(raylet)


def test_a_suite_survives_a_stop_and_a_lost_node_with_the_local_results(bench, cluster, tmp_path, no_report):
    address, second_node = cluster
    bench.write("seeds = 4")
    bench.hold.touch()

    runner = bench.start("--ray", address, "--jobs", "1")
    bench.wait_for_notes(1)
    runner.send_signal(signal.SIGINT)
    assert runner.wait() == 130, bench.log.read_text()
    assert [100 <= record.steps < 1000 for record in bench.records().values()] == [True]

    runner = bench.start("--ray", address, "--seeds", "1,2,3", "--checkpoint-seconds", "0")
    bench.wait_for_notes(3)
    bench.wait_until(lambda: sum(record.steps > 0 for record in bench.records().values()) == 3)
    doomed = second_node.children(recursive=True)
    assert len({note["pid"] for note in bench.notes()} & {process.pid for process in doomed}) == 1
    for process in [second_node, *second_node.children()]:  # Ray's own; ours must follow by themselves
        with suppress(psutil.NoSuchProcess):
            process.kill()
    bench.wait_for_deaths(doomed)
    bench.hold.unlink()
    assert runner.wait() == 0, bench.log.read_text()
    assert bench.log.read_text().count("Resuming at step") == 1

    bench.run()  # seed 0 began on the cluster, and ends here
    bench.run(out=tmp_path / "local")
    assert len(bench.records()) == 4
    assert bench.results(bench.out) == bench.results(tmp_path / "local")

    for note in bench.notes_folder.iterdir():
        note.unlink()
    bench.hold.touch()
    runner = bench.start("--ray", address, "--out", tmp_path / "killed", "--steps", "1M")
    bench.wait_for_notes(1)
    orphan = psutil.Process(bench.notes()[0]["pid"])
    runner.kill()
    bench.wait_for_deaths([orphan])
