#!/usr/bin/env python3
"""Stands in for the lld of a newer LLVM, which conda-forge does not have.

That LLVM's libLTO runs ThinLTO on the bitcode of a link, and the real lld of an older release links the objects.
It is `lib/rustlib/TARGET/bin/gcc-ld/ld.lld` in the sysroot that `assemble` makes.
"""

import ctypes
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(sys.argv[0]).parent
# From llvm-c/lto.h.
POSITION_INDEPENDENT = 1
DEFINITION = 0x700
UNDEFINED = (0x400, 0x500)


def expand(arguments: list[str]) -> list[str]:
    return [word for it in arguments for word in (shlex.split(Path(it[1:]).read_text()) if it[0] == "@" else [it])]


def starts_with(path: str, magic: bytes) -> bool:
    if not Path(path).is_file():
        return False
    with open(path, "rb") as file:
        return file.read(len(magic)) == magic


def option(arguments: list[str], pattern: str) -> list[str]:
    return [match[1] for it in arguments if (match := re.fullmatch(pattern, it))]


def wanted_symbols(arguments: list[str]) -> set[str]:
    """What machine code refers to and what a shared library exports. ThinLTO may drop or hide all else."""
    native = [it for it in arguments if it.endswith((".o", ".rlib", ".a")) and not starts_with(it, b"BC")]
    # With a target named, nm does not try to read the bitcode that std carries.
    nm = ["nm", "--target=elf64-x86-64", "--undefined-only", "--just-symbols"]
    listing = subprocess.run([*nm, *native], capture_output=True, text=True)
    scripts = [Path(it).read_text() for it in option(arguments, "--version-script=(.*)")]
    return {*listing.stdout.splitlines(), *re.findall(r"([\w.$]+);", "".join(scripts))}


def imports(lto: ctypes.CDLL, bitcode: bytes) -> list[bytes]:
    lto.lto_module_create_in_local_context.restype = ctypes.c_void_p
    lto.lto_module_get_symbol_name.restype = ctypes.c_char_p
    module = ctypes.c_void_p(lto.lto_module_create_in_local_context(bitcode, ctypes.c_size_t(len(bitcode)), b""))
    symbols = range(lto.lto_module_get_num_symbols(module))
    undefined = [it for it in symbols if lto.lto_module_get_symbol_attribute(module, it) & DEFINITION in UNDEFINED]
    names = [lto.lto_module_get_symbol_name(module, it) for it in undefined]
    lto.lto_module_dispose(module)
    return names


def compile_bitcode(modules: list[str], arguments: list[str], folder: str) -> list[str]:
    """One object file for each module."""
    lto = ctypes.CDLL(str((HERE / "libLTO.so").resolve()))
    lto.thinlto_create_codegen.restype = ctypes.c_void_p
    lto.thinlto_module_get_object_file.restype = ctypes.c_char_p
    flags = [b"-O" + option(arguments, r"--lto-O(\d)")[-1].encode(), b"-function-sections", b"-data-sections"]
    lto.thinlto_debug_options((ctypes.c_char_p * len(flags))(*flags), len(flags))
    generator = ctypes.c_void_p(lto.thinlto_create_codegen())
    lto.thinlto_codegen_set_pic_model(generator, POSITION_INDEPENDENT)
    lto.thinlto_set_generated_objects_dir(generator, folder.encode())
    # The generator borrows both.
    inputs = [(name.encode(), Path(name).read_bytes()) for name in modules]
    for name, bitcode in inputs:
        lto.thinlto_codegen_add_module(generator, name, bitcode, len(bitcode))
        for symbol in imports(lto, bitcode):
            lto.thinlto_codegen_add_cross_referenced_symbol(generator, symbol, len(symbol))
    for symbol in map(str.encode, wanted_symbols(arguments)):
        lto.thinlto_codegen_add_must_preserve_symbol(generator, symbol, len(symbol))
    lto.thinlto_codegen_process(generator)
    return [lto.thinlto_module_get_object_file(generator, index).decode() for index in range(len(modules))]


def main() -> int:
    arguments = expand(sys.argv[1:])
    modules = list(dict.fromkeys(it for it in arguments if starts_with(it, b"BC\xc0\xde")))
    with tempfile.TemporaryDirectory() as folder:
        objects = dict(zip(modules, compile_bitcode(modules, arguments, folder))) if modules else {}
        return subprocess.run([HERE / "rust-lld", "-flavor", "gnu", *(objects.get(it, it) for it in arguments)]).returncode


if __name__ == "__main__":
    sys.exit(main())
