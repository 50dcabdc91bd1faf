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
LTO = ctypes.CDLL(str((HERE / "libLTO.so").resolve()))
LTO.lto_module_create_in_local_context.restype = ctypes.c_void_p
LTO.lto_module_get_symbol_name.restype = ctypes.c_char_p
LTO.thinlto_create_codegen.restype = ctypes.c_void_p
LTO.thinlto_module_get_object_file.restype = ctypes.c_char_p

# From llvm-c/lto.h.
POSITION_INDEPENDENT = 1
DEFINITION_MASK, UNDEFINED = 0x700, (0x400, 0x500)
SCOPE_MASK, INTERNAL = 0x3800, 0x800


class Module:
    def __init__(self, path: str, is_lazy: bool) -> None:
        self.path, self.is_lazy, self.bitcode = path.encode(), is_lazy, Path(path).read_bytes()
        self.imports: set[bytes] = set()
        self.exports: set[bytes] = set()
        size = ctypes.c_size_t(len(self.bitcode))
        module = ctypes.c_void_p(LTO.lto_module_create_in_local_context(self.bitcode, size, self.path))
        for index in range(LTO.lto_module_get_num_symbols(module)):
            kind = LTO.lto_module_get_symbol_attribute(module, index)
            if kind & DEFINITION_MASK in UNDEFINED:
                self.imports.add(LTO.lto_module_get_symbol_name(module, index))
            elif kind & SCOPE_MASK != INTERNAL:
                self.exports.add(LTO.lto_module_get_symbol_name(module, index))
        LTO.lto_module_dispose(module)


def expand(arguments: list[str]) -> list[str]:
    return [word for it in arguments for word in (shlex.split(Path(it[1:]).read_text()) if it[0] == "@" else [it])]


def option(arguments: list[str], pattern: str) -> list[str]:
    return [match[1] for it in arguments if (match := re.fullmatch(pattern, it))]


def read_modules(arguments: list[str]) -> dict[str, Module]:
    modules, is_lazy = {}, False
    for it in arguments:
        is_lazy = it == "--start-lib" or (is_lazy and it != "--end-lib")
        if it.endswith(".o") and Path(it).read_bytes().startswith(b"BC"):
            modules[it] = Module(it, is_lazy)
    return modules


def wanted_symbols(native: list[str]) -> set[bytes]:
    """What machine code refers to, and what a shared library exports."""
    # With a target named, nm does not try to read the bitcode that std carries.
    nm = ["nm", "--target=elf64-x86-64", "--undefined-only", "--just-symbols"]
    listing = subprocess.run([*nm, *option(native, r"(.*\.(?:o|a|rlib))")], capture_output=True).stdout
    scripts = b"".join(Path(it).read_bytes() for it in option(native, "--version-script=(.*)"))
    return {*listing.splitlines(), *re.findall(rb"([\w.$]+);", scripts)}


def select(modules: list[Module], wanted: set[bytes]) -> list[Module]:
    """A library's module takes part only if it is needed. Adds the imports of those that do to `wanted`."""
    selected: list[Module] = []
    while new := [it for it in modules if it not in selected and (not it.is_lazy or it.exports & wanted)]:
        selected += new
        wanted.update(*(it.imports for it in new))
    return selected


def compile_modules(modules: list[Module], wanted: set[bytes], level: str, folder: str) -> dict[str, str]:
    """The object file of each module, by its path."""
    flags = [f"-O{level}".encode(), b"-function-sections", b"-data-sections"]
    LTO.thinlto_debug_options((ctypes.c_char_p * len(flags))(*flags), len(flags))
    generator = ctypes.c_void_p(LTO.thinlto_create_codegen())
    LTO.thinlto_codegen_set_pic_model(generator, POSITION_INDEPENDENT)
    LTO.thinlto_set_generated_objects_dir(generator, folder.encode())
    for module in modules:
        LTO.thinlto_codegen_add_module(generator, module.path, module.bitcode, len(module.bitcode))
    for symbol in wanted:
        LTO.thinlto_codegen_add_must_preserve_symbol(generator, symbol, len(symbol))
    LTO.thinlto_codegen_process(generator)
    objects = [LTO.thinlto_module_get_object_file(generator, index) for index in range(len(modules))]
    return {module.path.decode(): path.decode() for module, path in zip(modules, objects)}


def main() -> int:
    arguments = expand(sys.argv[1:])
    modules = read_modules(arguments)
    wanted = wanted_symbols([it for it in arguments if it not in modules])
    with tempfile.TemporaryDirectory() as folder:
        objects = {}
        if selected := select(list(modules.values()), wanted):
            objects = compile_modules(selected, wanted, option(arguments, r"--lto-O(\d)")[-1], folder)
        kept = [objects.get(it, it) for it in arguments if it in objects or it not in modules]
        return subprocess.run([HERE / "rust-lld", "-flavor", "gnu", *kept]).returncode


if __name__ == "__main__":
    sys.exit(main())
