#!/usr/bin/env python3
"""Assembles every kernel in a folder with NVIDIA's `ptxas`, and prints its registers, stack and spills.

`ZYMASE_STAND_IN_DUMP=DIR` fills such a folder with the kernels that a program loads. It needs no GPU.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REQUIREMENT = "nvidia-cuda-nvcc-cu12==12.9.86"
ENVIRONMENT = Path(__file__).resolve().parent.parent / "target" / "ptxas"
ARCHITECTURES = ["sm_80", "sm_90"]
NAME_PREFIX = "// zymase: "
COLUMNS = {
    "registers": r"Used (\d+) registers",
    "stack": r"(\d+) bytes (?:stack frame|cumulative stack size)",
    "spills": r"(\d+) bytes spill stores",
}


def install() -> Path:
    stamp = ENVIRONMENT / REQUIREMENT
    if not stamp.exists():
        print(f"Installing {REQUIREMENT} in {ENVIRONMENT}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        pip = ENVIRONMENT / "bin" / "pip"
        subprocess.run([pip, "install", "--quiet", "--disable-pip-version-check", REQUIREMENT], check=True)
        stamp.touch()
    return next(ENVIRONMENT.glob("lib/*/site-packages/nvidia/cuda_nvcc/bin/ptxas"))


def name_of(kernel: Path) -> str:
    with kernel.open(errors="replace") as text:
        line = text.readline().strip()
    return line.removeprefix(NAME_PREFIX) if line.startswith(NAME_PREFIX) else kernel.name


def assemble(ptxas: Path, kernel: Path, architecture: str) -> subprocess.CompletedProcess[str]:
    command = [str(ptxas), "--verbose", "--gpu-name", architecture, "--output-file", os.devnull, str(kernel)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def figures(result: subprocess.CompletedProcess[str]) -> list[str]:
    """The largest of each among the kernel and the functions that it calls."""
    if result.returncode != 0:
        return ["rejected", "", ""]
    return [max(re.findall(pattern, result.stdout), key=int, default="0") for pattern in COLUMNS.values()]


def print_row(cells: list[str], name: str) -> None:
    print("".join(f"{cell:>10}" for cell in cells) + f"  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder of .ptx files")
    folder = parser.parse_args().folder
    kernels = sorted(folder.glob("*.ptx"), key=lambda kernel: (name_of(kernel), kernel))
    if not kernels:
        sys.exit(f"error: there is no .ptx file in {folder}")

    ptxas = install()
    jobs = [(kernel, architecture) for kernel in kernels for architecture in ARCHITECTURES]
    # The largest go first, so that no core is left waiting for one at the end.
    jobs.sort(key=lambda job: -job[0].stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = dict(zip(jobs, pool.map(lambda job: assemble(ptxas, *job), jobs), strict=True))

    print_row(
        [cell for architecture in ARCHITECTURES for cell in (architecture, "", "")], "(stack and spills in bytes)"
    )
    print_row([*COLUMNS] * len(ARCHITECTURES), "kernel")
    for kernel in kernels:
        print_row([cell for each in ARCHITECTURES for cell in figures(results[kernel, each])], name_of(kernel))

    rejections = [
        f"error: ptxas rejects {kernel} for {architecture}:\n{result.stdout}"
        for (kernel, architecture), result in results.items()
        if result.returncode != 0
    ]
    if rejections:
        sys.exit("\n".join(rejections))


if __name__ == "__main__":
    main()
