"""A process's peak memory."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil


class Peak:
    """Watches a process, by default this one, from now until it ends."""

    def __init__(self, pid: int | None = None) -> None:
        self.gigabytes = 0.0
        threading.Thread(target=self._watch, args=(psutil.Process(pid),), daemon=True).start()

    def _watch(self, process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            while True:
                self.gigabytes = max(self.gigabytes, process.memory_info().rss / 1e9)
                time.sleep(0.05)


def run_module(*arguments: object, **environment: str) -> tuple[str, float]:
    """What `python -m ARGUMENTS` prints, and its peak in gigabytes."""
    command, pipe = [sys.executable, "-m", *map(str, arguments)], subprocess.PIPE
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=pipe, stderr=pipe, text=True
    ) as child:
        peak = Peak(child.pid)
        printed, errors = child.communicate()
    if child.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{errors}")
    return printed, peak.gigabytes
