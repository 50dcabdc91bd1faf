#!/usr/bin/env python3
"""Times the yardsticks' gradients in turns: Zymase's, Enzyme's, the hand-written ones and the Rust versions.

It builds and installs what it needs, prints the tables of docs/manual/performance.md, and draws their chart.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from report import ModeTimes, Times, chart, mode_table, table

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


def take_turns(name: str, commands: dict[str, Command], rounds: int) -> dict[str, float]:
    """The best seconds of each contender, and of the loss in C and in Rust."""
    best: dict[str, float] = {}
    for _ in range(rounds):
        for who, command in commands.items():
            line = re.search(rf"^{name} (\S+) (\S+) \S+ ok$", output(command), re.M)
            if not line:
                sys.exit(f"{who} did not report a right gradient for {name}")
            for key, seconds in [("rust_loss" if who == "rust" else "loss", line[1]), (who, line[2])]:
                best[key] = min(best.get(key, float("inf")), float(seconds))
    return best


def compile_c(source: Path, flag: str, program: Path, fast: str = "0") -> Command:
    output([*CLANG, flag, source, "-o", program, "-lm"], ZYMASE_FAST_MATH=fast)
    return [program]


def under_enzyme(source: Path) -> Command:
    return [enzyme_python(), HERE / "under_enzyme.py", source, *CLANG]


def measure(source: Path, plugin: Path, rust: Path, rounds: int, scratch: Path) -> Times:
    name, ours = source.stem, f"-fpass-plugin={plugin}"
    commands: dict[str, Command] = {
        "enzyme": under_enzyme(source),
        "rust": [rust, name],
        "hand": compile_c(source, f'-DBY_HAND="by_hand/{name}.h"', scratch / "hand"),
        "zymase": compile_c(source, ours, scratch / "zymase"),
        "fast": compile_c(source, ours, scratch / "fast", fast="1"),
    }
    return Times(name=name, in_pass=seconds_in_pass(source, plugin, scratch), **take_turns(name, commands, rounds))


def measure_mode(source: Path, plugin: Path, rounds: int, scratch: Path) -> ModeTimes:
    name = source.stem
    commands = {
        "enzyme": under_enzyme(source),
        "zymase": compile_c(source, f"-fpass-plugin={plugin}", scratch / "zymase"),
    }
    return ModeTimes(name=name, in_pass=seconds_in_pass(source, plugin, scratch), **take_turns(name, commands, rounds))


def announced(sources: list[Path]) -> Iterator[Path]:
    for source in sources:
        print(f"timing {source.stem}", file=sys.stderr)
        yield source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the yardsticks to run; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender; the best counts")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--modes", action="store_true", help="time the yardsticks in modes/ instead")
    kind.add_argument("--chart", type=Path, help="where to write the chart, as SVG")
    args = parser.parse_args()
    everything = {path.stem: path for path in sorted((HERE / "modes" if args.modes else HERE).glob("*.c"))}
    if unknown := set(args.names) - set(everything):
        parser.error(f"no such yardstick: {', '.join(sorted(unknown))}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    plugin, sources = build_plugin(), announced([everything[name] for name in args.names or everything])
    with tempfile.TemporaryDirectory() as scratch:
        if args.modes:
            print(mode_table([measure_mode(source, plugin, args.rounds, Path(scratch)) for source in sources]))
            return
        rust = build_rust()
        rows = [measure(source, plugin, rust, args.rounds, Path(scratch)) for source in sources]
    print(table(rows))
    if args.chart:
        args.chart.write_text(chart(rows))


if __name__ == "__main__":
    main()
