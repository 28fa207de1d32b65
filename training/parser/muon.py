"""The Muon optimizer in 32-bit floats. `torch.optim.Muon` computes in bfloat16, which most CPUs emulate slowly."""

from collections.abc import Iterable

import torch
from torch import Tensor

# Of four Newton-Schulz iterations that bring every singular value near 1.
_COEFFICIENTS = (
    (4.0848, -6.8946, 2.927),
    (3.9505, -6.3029, 2.6377),
    (3.7418, -5.5913, 2.3037),
    (2.8769, -3.1427, 1.2046),
)
_MOMENTUM = 0.9


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize_matrix(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for linear, cubic, quintic in _COEFFICIENTS:
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of Adam's, so the two take similar learning rates."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                momentum = self.state[parameter].setdefault("momentum", torch.zeros_like(parameter))
                update = orthogonalize_matrix(
                    parameter.grad.lerp(momentum.lerp_(parameter.grad, 1 - _MOMENTUM), _MOMENTUM)
                )
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(update, alpha=group["lr"] * 0.2 * max(parameter.shape) ** 0.5)
