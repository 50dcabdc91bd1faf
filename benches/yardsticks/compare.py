#!/usr/bin/env python3
"""Times the yardsticks' gradients in turns: Zymase's, Enzyme's, the hand-written ones and the Rust versions.

It builds and installs what it needs, prints the table of docs/manual/performance.md, and draws its chart.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from report import Times, chart, table

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
TARGET = CHECKOUT / "target"
CLANG = ["clang-22", "-O3", "-march=native", "-fno-math-errno"]
ENZYME_PACKAGES = ["enzyme-ad==0.0.16", "jax==0.10.2"]

Command = Sequence[str | Path]


def output(command: Command, **variables: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=CHECKOUT, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nfailed: {' '.join(map(str, command))}")
    return done.stdout + done.stderr


def enzyme_python() -> Path:
    folder = TARGET / "compare" / "enzyme"
    if not (folder / "installed").exists():
        output([sys.executable, "-m", "venv", folder])
        output([folder / "bin" / "pip", "install", *ENZYME_PACKAGES])
        (folder / "installed").touch()
    return folder / "bin" / "python"


def build_plugin() -> Path:
    output(["cargo", "build", "--profile", "tool", "--package", "zymase-plugin"])
    return TARGET / "tool" / "libzymase_plugin.so"


def build_rust() -> Path:
    # A folder of its own, because the flag would make cargo build the tool again too.
    folder = TARGET / "compare" / "native"
    output(["cargo", "build", "--profile", "tool", "--package", "zymase-cli"])
    build: Command = [TARGET / "tool" / "cargo-ad", "ad", "build", "--release", "--target-dir", folder]
    program = ["--package", "zymase-benches", "--no-default-features", "--bin", "yardsticks"]
    output([*build, *program], RUSTFLAGS="-Ctarget-cpu=native")
    return folder / "release" / "yardsticks"


def seconds_in_pass(source: Path, plugin: Path, scratch: Path) -> float:
    """All of opt's time for the plugin alone, start-up included."""
    output([*CLANG, "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", source, "-o", scratch / "in.bc"])
    times = []
    for _ in range(3):
        start = time.perf_counter()
        output(["opt-22", f"-load-pass-plugin={plugin}", "-passes=zymase", scratch / "in.bc", "-disable-output"])
        times.append(time.perf_counter() - start)
    return min(times)


def measure(name: str, plugin: Path, rust: Path, python: Path, rounds: int, scratch: Path) -> Times:
    source = HERE / f"{name}.c"
    ours = f"-fpass-plugin={plugin}"
    commands: dict[str, Command] = {"enzyme": [python, HERE / "under_enzyme.py", source, *CLANG], "rust": [rust, name]}
    for who, flag, fast in [("hand", f'-DBY_HAND="by_hand/{name}.h"', "0"), ("zymase", ours, "0"), ("fast", ours, "1")]:
        output([*CLANG, flag, source, "-o", scratch / who, "-lm"], ZYMASE_FAST_MATH=fast)
        commands[who] = [scratch / who]
    best = dict.fromkeys(["loss", "rust_loss", *commands], float("inf"))
    for _ in range(rounds):
        for who, command in commands.items():
            line = re.search(rf"^{name} (\S+) (\S+) \S+ ok$", output(command), re.M)
            if not line:
                sys.exit(f"{who} did not report a right gradient for {name}")
            loss = "rust_loss" if who == "rust" else "loss"
            best[loss], best[who] = min(best[loss], float(line[1])), min(best[who], float(line[2]))
    return Times(name=name, in_pass=seconds_in_pass(source, plugin, scratch), **best)


def main() -> None:
    everything = sorted(path.stem for path in HERE.glob("*.c"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=everything, metavar="NAME", help="the yardsticks to run")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender; the best counts")
    parser.add_argument("--chart", type=Path, help="where to write the chart, as SVG")
    args = parser.parse_args()
    if unknown := set(args.names) - set(everything):
        parser.error(f"no such yardstick: {', '.join(sorted(unknown))}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    plugin, rust, python = build_plugin(), build_rust(), enzyme_python()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.names:
            print(f"timing {name}", file=sys.stderr)
            rows.append(measure(name, plugin, rust, python, args.rounds, Path(scratch)))
    print(table(rows))
    if args.chart:
        args.chart.write_text(chart(rows))


if __name__ == "__main__":
    main()
