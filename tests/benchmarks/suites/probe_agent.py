"""A NumPy agent that tells tests where it ran, and dawdles or fails when they ask."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

import psutil
from tiny_agents import Tiny, TinySettings

import acbench

DAWDLE_FROM = 100


class ProbeSettings(TinySettings):
    notes: str = ""
    """A folder for a note from each process. The agent dawdles while it holds a file named `hold`."""
    fault: Literal["none", "raise", "kill"] = "none"
    """What happens half way."""
    has_child: bool = False
    """Start a process that never ends."""


@acbench.register
class Probe(Tiny):
    name = "probe"
    Settings = ProbeSettings

    def observe(self, transition):
        if self.settings.notes and self.step == DAWDLE_FROM:
            self._write_note()
        if self.settings.notes and self.step >= DAWDLE_FROM and Path(self.settings.notes, "hold").exists():
            time.sleep(0.5)
        if self.step == self.settings.steps // 2 and self.settings.fault == "raise":
            raise ZeroDivisionError("half way")
        if self.step == self.settings.steps // 2 and self.settings.fault == "kill":
            os.kill(os.getpid(), 9)
        return super().observe(transition)

    def _write_note(self):
        if self.settings.has_child:
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        note = {
            "pid": os.getpid(),
            "cores": psutil.Process().cpu_affinity(),
            "gpu": os.environ["CUDA_VISIBLE_DEVICES"],
            "blas": os.environ["OPENBLAS_NUM_THREADS"],
        }
        scratch = Path(self.settings.notes, f"{os.getpid()}.partial")
        scratch.write_text(json.dumps(note))
        scratch.replace(scratch.with_suffix(".json"))
