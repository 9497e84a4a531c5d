"""What the benchmarks share: running a command as a process of its own, and measuring it. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ASR = (sys.executable, "-m", "asr")


class Usage(NamedTuple):
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:7.2f} CPU s {self.wall:7.2f} s {self.megabytes:5.0f} MB"


def measure(*command: object, cores: int = 1, show: bool = False, **environment: str) -> Usage:
    """Run on the last `cores` cores. A child's peak memory starts from its parent's, so keep the parent small."""
    allowed, started = sorted(os.sched_getaffinity(0))[-cores:], time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            list(map(str, command)),
            stdout=None if show else log,
            stderr=log,
            env=os.environ | environment,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        ) as process,
    ):
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()}")
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)


def wer(reference: Path, hypothesis: Path) -> float:
    scored = subprocess.run([*ASR, "score", reference, hypothesis, "--format", "json"], capture_output=True, check=True)
    return json.loads(scored.stdout)["wer"]
