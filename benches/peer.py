"""What the peers' sides of the comparisons share: `python in_PEER.py LOSS PLATFORM THREADS PARAMETERS FILE...`.

Each file holds one array and is named `INDEX.TYPE.SHAPE`. The first PARAMETERS of them are differentiated, on the
PLATFORM `cpu` or `cuda`. A peer prints the loss and the gradient's norm as soon as it has them, and then answers each
line of input:

- `time SECONDS` takes gradients for that long, and prints the mean seconds for one.
- `save FILE` writes the gradient there as little-endian f32, and prints its length.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Task:
    loss: str
    platform: str
    parameters: int
    arrays: list[np.ndarray]

    def require_on_platform(self, found: set[str]) -> None:
        if found != {self.platform}:
            sys.exit(f"error: the results are on {sorted(found)}, not on {self.platform}")


def begin() -> Task:
    loss, platform, threads, parameters, *files = sys.argv[1:]
    confine(int(threads))
    return Task(loss, platform, int(parameters), [load(Path(file)) for file in files])


def load(path: Path) -> np.ndarray:
    _, kind, shape = path.name.split(".")
    return np.fromfile(path, f"<{kind}").reshape([int(length) for length in shape.split("x")])


def confine(threads: int) -> None:
    """XLA starts its threads later, and counts the cores that it may use. Those of BLAS are already there."""
    cores = sorted(os.sched_getaffinity(0))[:threads]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)


def serve(value: float, gradient: Sequence[np.ndarray], finish_one: Callable[[], object]) -> None:
    """`finish_one` takes a gradient, and waits for it."""
    flat = np.concatenate([np.ravel(part) for part in gradient], dtype="f8")
    print(value, np.linalg.norm(flat), flush=True)
    for line in sys.stdin:
        verb, argument = line.rstrip("\n").split(" ", 1)
        if verb == "save":
            flat.astype("<f4").tofile(argument)
            print(len(flat), flush=True)
        else:
            print(mean_seconds(finish_one, float(argument)), flush=True)


def mean_seconds(call: Callable[[], object], duration: float) -> float:
    calls, elapsed, start = 0, 0.0, time.perf_counter()
    while calls == 0 or elapsed < duration:
        call()
        calls, elapsed = calls + 1, time.perf_counter() - start
    return elapsed / calls
