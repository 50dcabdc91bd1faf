"""PyTorch's side of the comparisons, in eager mode. `peer.py` describes its arguments and replies."""

import sys
from collections.abc import Callable, Sequence

import peer
import torch
from torch import Tensor


def word2vec(mid: Tensor, ctx: Tensor, mid_tokens: Tensor, ctx_tokens: Tensor, label: Tensor) -> Tensor:
    # The gradient of `index_select` adds atomically, where that of `mid[tokens]` would sort first.
    together = torch.sigmoid((mid.index_select(0, mid_tokens) * ctx.index_select(0, ctx_tokens)).sum(dim=1))
    return torch.nn.functional.binary_cross_entropy(together, label)


def mlp(w1: Tensor, w2: Tensor, w3: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
    outputs = torch.relu(torch.relu(inputs @ w1.T @ w2.T) @ w3.T)
    return torch.linalg.vector_norm(outputs[:, 0] - targets)


def spectral_norm(weight: Tensor, bias: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
    return ((weight @ inputs + bias[:, None] - targets) ** 2).mean() + torch.linalg.svdvals(weight).max()


LOSSES: Sequence[Callable[..., Tensor]] = [word2vec, mlp, spectral_norm]


def main() -> None:
    task = peer.begin()
    if task.platform == "cuda" and not torch.cuda.is_available():
        sys.exit(f"error: PyTorch {torch.__version__}, built for CUDA {torch.version.cuda}, finds no GPU it can use")
    arguments = [torch.from_numpy(array).to(task.platform) for array in task.arrays]
    parameters = [argument.requires_grad_() for argument in arguments[: task.parameters]]
    loss = next(loss for loss in LOSSES if loss.__name__ == task.loss)

    def value_and_grad() -> tuple[Tensor, Sequence[Tensor]]:
        value = loss(*arguments)
        gradient = torch.autograd.grad(value, parameters)
        if task.platform == "cuda":
            torch.cuda.synchronize()
        return value, gradient

    value, gradient = value_and_grad()
    task.require_on_platform({result.device.type for result in (value, *gradient)})
    peer.serve(value.item(), [part.cpu().numpy() for part in gradient], value_and_grad)


if __name__ == "__main__":
    main()
