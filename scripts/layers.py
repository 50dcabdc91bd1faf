#!/usr/bin/env python3
"""Checks that in each crate a top-level module uses only those that are declared above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CRATES = ["ad-pass/core", "ad-pass", "cli", "runtime", "runtime/macros", "tests/interpreter", "tests/stand-in"]

NOT_CODE = re.compile(r"""//[^\n]*|r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'"'""", re.DOTALL)
MODULE = re.compile(r"^(?:pub(?:\(crate\))? )?mod (\w+);", re.MULTILINE)
PATH = re.compile(r"(?<![$\w:])(crate::|(?:super::)+)(\w+|\{)")


def code_of(file: Path) -> str:
    """Without comments and strings, but with the same lines."""
    return NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), file.read_text())


def heads(code: str, start: int) -> Iterator[str]:
    """The first name of each path in the braces that open at `start`."""
    depth, is_first = 0, True
    for token in re.finditer(r"\w+|[{},]", code[start:]):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return
        if depth == 1 and is_first and token[0] not in "{},":
            yield token[0]
        is_first = token[0] in "{,"


def uses(file: Path, source: Path) -> Iterator[tuple[int, str]]:
    """The names at the crate's root that a file uses, with their lines."""
    code = code_of(file)
    depth = len(file.relative_to(source).parts) - (file.name == "mod.rs")
    # An inline module of tests is one level deeper.
    tests = code.find("mod tests {")
    for path in PATH.finditer(code):
        if path[1] == "crate::" or path[1].count("super") == depth + (0 <= tests < path.start()):
            line = code.count("\n", 0, path.start()) + 1
            yield from ((line, name) for name in (heads(code, path.start(2)) if path[2] == "{" else [path[2]]))


def faults(source: Path) -> Iterator[str]:
    layers = MODULE.findall(code_of(source / "lib.rs"))
    for index, layer in enumerate(layers):
        for file in [*source.glob(f"{layer}.rs"), *sorted(source.glob(f"{layer}/**/*.rs"))]:
            for line, name in uses(file, source):
                if name not in layers[: index + 1]:
                    yield f"{file}:{line}: `{layer}` uses `{name}`, which lib.rs does not declare above it"


if __name__ == "__main__":
    sys.exit("\n".join(fault for crate in CRATES for fault in faults(Path(crate, "src"))) or None)
