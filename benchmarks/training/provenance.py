"""What a run records about the software and hardware that made it."""

import json
import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from acbench.models.agent import Agent
from acbench.models.backend import Device

_PACKAGES = ("acbench", "numpy", "gymnasium", "ale-py", "mujoco")


def machine(agent: Agent, device: Device | None, threads: int) -> dict[str, Any]:
    """The fields of a run's record that say where and with what it ran."""
    threads = device.threads if device else threads
    return {
        "backend": device.backend if device else "numpy",
        "precision": getattr(agent, "precision", "float64"),
        "threads": threads,
        "hardware": hardware(device, threads),
        "versions": versions(device),
        "commit": commit(),
    }


def versions(device: Device | None) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in (*_PACKAGES, *(("keras", device.backend) if device else ())):
        for distribution in metadata.distributions(name=package):
            found.setdefault(package, distribution.version)
    return found


@cache
def commit() -> str | None:
    """The commit of the checkout that acbench runs from, or that pip installed it from."""
    root = Path(__file__).resolve().parents[2]
    if (root / ".git").exists() and (root / "setup.cfg").exists():
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        try:
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    for distribution in metadata.distributions(name="acbench"):
        return (
            json.loads(distribution.read_text("direct_url.json") or "{}").get("vcs_info", {}).get("commit_id")
        )
    return None


def hardware(device: Device | None, threads: int) -> str:
    cores = f"{threads} core{'s' if threads > 1 else ''} of {_processor()}"
    return f"{device.gpu}, {cores}" if device and device.gpu else cores


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
