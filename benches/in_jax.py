"""JAX's side of the comparisons: `python in_jax.py LOSS THREADS PARAMETERS FILE...`.

Each file holds one array and is named `INDEX.TYPE.SHAPE`. The first PARAMETERS of them are differentiated. It prints the
loss and the gradient's norm as soon as it has them. Then, for each line of input, which gives a number of seconds, it
takes gradients for that long and prints the mean seconds for one.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np


def word2vec(
    mid: jax.Array, ctx: jax.Array, mid_tokens: jax.Array, ctx_tokens: jax.Array, label: jax.Array
) -> jax.Array:
    scores = jnp.sum(mid[mid_tokens] * ctx[ctx_tokens], axis=1)
    together = 1 / (1 + jnp.exp(-scores))
    return -jnp.mean(label * jnp.log(together) + (1 - label) * jnp.log(1 - together))


def mlp(w1: jax.Array, w2: jax.Array, w3: jax.Array, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    outputs = jax.nn.relu(jax.nn.relu(inputs @ w1.T @ w2.T) @ w3.T)
    return jnp.linalg.norm(outputs[:, 0] - targets)


def spectral_norm(weight: jax.Array, bias: jax.Array, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    return jnp.mean((weight @ inputs + bias[:, None] - targets) ** 2) + jnp.linalg.svdvals(weight).max()


def sliced_isl(*arrays: jax.Array) -> jax.Array:
    *layers, weight, bias, hidden, data, directions = arrays
    for inner_weight, inner_bias in zip(layers[::2], layers[1::2], strict=True):
        hidden = jax.nn.elu(hidden @ inner_weight.T + inner_bias)
    generated = jnp.einsum("mnkd,md->mnk", hidden @ weight.T + bias, directions)
    rank = jnp.sum(jax.nn.sigmoid(10 * ((directions @ data.T)[..., None] - generated)), axis=-1)
    bins = jnp.arange(generated.shape[-1] + 1)
    histogram = jnp.sum(jnp.exp(-0.5 * ((rank[..., None] - bins) / 0.1) ** 2), axis=1)
    share = histogram / jnp.sum(histogram, axis=1, keepdims=True)
    return jnp.mean(jnp.sum((share - 1 / len(bins)) ** 2, axis=1))


LOSSES: Sequence[Callable[..., jax.Array]] = [word2vec, mlp, sliced_isl, spectral_norm]


def load(path: Path) -> jax.Array:
    _, kind, shape = path.name.split(".")
    return jax.device_put(np.fromfile(path, f"<{kind}").reshape([int(length) for length in shape.split("x")]))


def confine(threads: int) -> None:
    """XLA starts its threads later, and counts the cores that it may use. Those of BLAS are already there."""
    cores = sorted(os.sched_getaffinity(0))[:threads]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)


def main() -> None:
    name, threads, parameters, *files = sys.argv[1:]
    confine(int(threads))
    arguments = [load(Path(file)) for file in files]
    loss = next(loss for loss in LOSSES if loss.__name__ == name)
    value_and_grad = jax.jit(jax.value_and_grad(loss, range(int(parameters))))
    value, gradient = value_and_grad(*arguments)
    print(float(value), np.linalg.norm(np.concatenate([np.ravel(part) for part in gradient], dtype="f8")), flush=True)

    for line in sys.stdin:
        duration, calls, elapsed, start = float(line), 0, 0.0, time.perf_counter()
        while calls == 0 or elapsed < duration:
            value_and_grad(*arguments)[1][-1].block_until_ready()
            calls, elapsed = calls + 1, time.perf_counter() - start
        print(elapsed / calls, flush=True)


if __name__ == "__main__":
    main()
