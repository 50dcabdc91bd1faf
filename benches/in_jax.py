"""JAX's side of the comparisons. `peer.py` describes its arguments and replies."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import peer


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


def layer_norm(x: jax.Array, gain: jax.Array, bias: jax.Array) -> jax.Array:
    return (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias


def transformer_block(x: jax.Array, arrays: Sequence[jax.Array]) -> jax.Array:
    def linear(x: jax.Array, at: int) -> jax.Array:
        return x @ arrays[at] + arrays[at + 1]

    qkv = linear(layer_norm(x, *arrays[0:2]), 4)
    q, k, v = (part.reshape(*x.shape[:2], 4, -1) for part in jnp.split(qkv, 3, axis=-1))
    scores = jnp.einsum("bihd,bjhd->bhij", q, k) / np.sqrt(q.shape[-1])
    weights = jax.nn.softmax(jnp.where(jnp.tri(x.shape[1], dtype=bool), scores, -jnp.inf))
    x = x + linear(jnp.einsum("bhij,bjhd->bihd", weights, v).reshape(x.shape), 6)
    return x + linear(jax.nn.gelu(linear(layer_norm(x, *arrays[2:4]), 8)), 10)


def transformer(*arrays: jax.Array) -> jax.Array:
    tokens, positions, *blocks, gain, shift, weight, bias, text = arrays
    batch = text.reshape(-1, len(positions) + 1)
    x = tokens[batch[:, :-1]] + positions
    for start in range(0, len(blocks), 12):
        x = transformer_block(x, blocks[start : start + 12])
    logits = layer_norm(x, gain, shift) @ weight + bias
    return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(logits), batch[:, 1:, None], axis=-1))


LOSSES: Sequence[Callable[..., jax.Array]] = [word2vec, mlp, sliced_isl, spectral_norm, transformer]


def main() -> None:
    task = peer.begin()
    # With one platform named, JAX fails where it would have fallen back to the CPU.
    jax.config.update("jax_platforms", task.platform)
    if task.platform == "cuda":
        # The default rounds a product's operands to TF32, which has ten bits.
        jax.config.update("jax_default_matmul_precision", "highest")
    arguments = [jax.device_put(array) for array in task.arrays]
    loss = next(loss for loss in LOSSES if loss.__name__ == task.loss)
    value_and_grad = jax.jit(jax.value_and_grad(loss, range(task.parameters)))
    value, gradient = value_and_grad(*arguments)
    platforms = {device.platform for result in (value, *gradient) for device in result.devices()}
    task.require_on_platform({"cuda" if platform == "gpu" else platform for platform in platforms})
    parts = [np.asarray(part) for part in gradient]
    peer.serve(float(value), parts, lambda: value_and_grad(*arguments)[1][-1].block_until_ready())


if __name__ == "__main__":
    main()
