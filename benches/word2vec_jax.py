"""JAX's side of the comparison: `python word2vec_jax.py FOLDER COLUMNS`, on the arrays saved in FOLDER.

Prints the loss and the gradient's norm as soon as it has them. Then, for each line of input, which gives a number of
seconds, it takes gradients for that long and prints the mean seconds for one.
"""

import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np


def loss(mid: jax.Array, ctx: jax.Array, mid_tokens: jax.Array, ctx_tokens: jax.Array, label: jax.Array) -> jax.Array:
    scores = jnp.sum(mid[mid_tokens] * ctx[ctx_tokens], axis=1)
    together = 1 / (1 + jnp.exp(-scores))
    return -jnp.mean(label * jnp.log(together) + (1 - label) * jnp.log(1 - together))


def load(folder: Path, columns: int) -> list[jax.Array]:
    tables = [np.fromfile(folder / name, "<f4").reshape(-1, columns) for name in ("mid", "ctx")]
    tokens = [np.fromfile(folder / name, "<i4") for name in ("mid_tokens", "ctx_tokens")]
    return [jax.device_put(array) for array in (*tables, *tokens, np.fromfile(folder / "label", "<f4"))]


def main() -> None:
    arguments = load(Path(sys.argv[1]), int(sys.argv[2]))
    value_and_grad = jax.jit(jax.value_and_grad(loss))
    value, gradient = value_and_grad(*arguments)
    print(float(value), np.linalg.norm(np.asarray(gradient, np.float64)), flush=True)

    for line in sys.stdin:
        duration, calls, elapsed, start = float(line), 0, 0.0, time.perf_counter()
        while calls == 0 or elapsed < duration:
            value_and_grad(*arguments)[1].block_until_ready()
            calls, elapsed = calls + 1, time.perf_counter() - start
        print(elapsed / calls, flush=True)


if __name__ == "__main__":
    main()
