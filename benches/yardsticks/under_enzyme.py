"""Runs one yardstick under Enzyme: `under_enzyme.py SOURCE CLANG FLAG...`.

Enzyme's package offers it through a C++ compiler of its own, reached from JAX. That is given clang's processor.
"""

import ctypes
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
from enzyme_ad.jax import cpp_call


def ask(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def main(source: str, clang: str, *flags: str) -> int:
    # Its compiler finds `operator new` only among the symbols of the process.
    ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
    (processor,) = re.findall(r'"-target-cpu" "([^"]+)"', ask(clang, *flags, "-###", "-c", source))
    headers = ask(clang, "-print-resource-dir").strip() + "/include"
    program = """#define main yardstick
        #include YARDSTICK
        int enzyme_dup, enzyme_const;
        void run(enzyme::tensor<float, 1> &status, const enzyme::tensor<float, 1> &) { status[0] = yardstick(); }"""
    # In angle brackets, a folder called `main` would be expanded as a macro.
    argv = ("-isystem", headers, "-target-cpu", processor, f'-DYARDSTICK="{source}"')
    shapes = [jax.core.ShapedArray([1], jnp.float32)]
    call = jax.jit(lambda x: cpp_call(x, out_shapes=shapes, source=program, fn="run", argv=argv))
    return int(call(jnp.zeros(1))[0][0])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
