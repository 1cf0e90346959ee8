"""This machine's NVIDIA GPUs, found without loading a framework, which would take hold of them."""

import os
import subprocess

RUNS_PER_GPU = 8
GPU_MIB_PER_RUN = 2048


def gpu_slots() -> dict[str, int]:
    """How many runs each visible GPU takes, by the name to put in a run's CUDA_VISIBLE_DEVICES."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = _cards() if visible != "" else []
    if visible is None:
        return {uuid: _slots(free) for _, uuid, free in cards}
    slots = {}
    for name in (name.strip() for name in visible.split(",")):
        matches = [free for index, uuid, free in cards if name == index or (name and uuid.startswith(name))]
        if not matches and not name.startswith("MIG-"):
            break  # as CUDA does, at -1 or any other name that it does not know
        slots[name] = _slots(matches[0]) if matches else 2
    return slots


def _cards() -> list[list[str]]:
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return []
    return [line.split(", ") for line in listing.splitlines() if line]


def _slots(free_mib: str) -> int:
    if not free_mib.isdigit():  # a GPU that shares the machine's memory reports none
        return RUNS_PER_GPU
    return max(min(int(free_mib) // GPU_MIB_PER_RUN, RUNS_PER_GPU), 1)
