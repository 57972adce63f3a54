"""Times whole processes. Unix only."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

MUSICLINK = Path(sys.executable).with_name("musiclink")


def timed(command: list) -> tuple[float, float]:
    """Seconds, and the peak memory in GB of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {shlex.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
