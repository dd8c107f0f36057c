"""The training of deep FCM's autoencoder. Only this file needs PyTorch.

    loss = reconstruction + neighbours + λ·Σ uᵐ‖z − v‖²

The second term draws each row towards its nearest neighbours in the input and away from other
rows, which opens gaps between clusters. The third joins in for the last part of the training, in
turn with FCM's own update of the centres.
"""

import logging
from itertools import pairwise

import numpy as np
import torch

from spark_fcm.core.membership import fuzzy_memberships
from spark_fcm.core.points import Points
from spark_fcm.core.relocation import place
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.variant import Variant

log = logging.getLogger(__name__)
_BATCH = 256
_NEIGHBOURS = 6
_LEARNING_RATE = 3e-3
_NOISE = 0.2
_RECONSTRUCTION = 0.1
_JOINT_SHARE = 0.25
_STEPS_PER_UPDATE = 50
_FCM = Variant().with_m(1.5)

Network = list[list[torch.Tensor]]


class Training:
    """Every random choice comes from `rng`, so PyTorch's own generators are left alone."""

    def __init__(self, rows: Rows, hidden: int, latent: int, rng: np.random.Generator) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._rows, self._rng = rows, rng
        self._x = self._tensor(rows.x)
        self._reach = np.cumsum(rows.weights)
        self._neighbours = nearest_neighbours(rows.x, min(_NEIGHBOURS, len(rows) - 1))
        width = rows.x.shape[1]
        self._encoder = self._network([width, hidden, hidden, latent])
        self._decoder = self._network([latent, hidden, width])

    @torch.enable_grad()
    def run(self, k: int, steps: int, clustering_weight: float) -> list[list[Array]]:
        """Train, and return the encoder's layers."""
        log.info("Training on %s rows, on the %s", f"{len(self._rows):,}", self._device.type)
        parameters = [tensor for layer in self._encoder + self._decoder for tensor in layer]
        optimizer = torch.optim.Adam(parameters)
        centers = None
        for step in range(steps):
            joint = step - int(steps * (1 - _JOINT_SHARE))
            if joint >= 0 and joint % _STEPS_PER_UPDATE == 0:
                centers = self._centers(centers, k)
            rows = self._reach.searchsorted(self._rng.random(_BATCH) * self._reach[-1])
            near = self._neighbours[
                rows, self._rng.integers(self._neighbours.shape[1], size=_BATCH)
            ]
            x = self._x[np.concatenate([rows, near])]
            z = _forward(self._encoder, x + self._tensor(self._rng.normal(0, _NOISE, x.shape)))
            rebuilt = _forward(self._decoder, z[:_BATCH])
            loss = _RECONSTRUCTION * (rebuilt - x[:_BATCH]).square().mean()
            loss = loss + _neighbour_loss(z[:_BATCH], z[_BATCH:])
            if centers is not None:
                loss = loss + clustering_weight * _fuzzy_loss(z[:_BATCH], self._tensor(centers))
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2 * (1 - step / steps))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return [[_array(tensor) for tensor in layer] for layer in self._encoder]

    @torch.no_grad()
    def _centers(self, centers: Array | None, k: int) -> Array:
        points = Points.of(_array(_forward(self._encoder, self._x)), self._rows.w)
        state = {"centers": place(points, k, self._rng) if centers is None else centers}
        return _FCM.geometry.update(state, _FCM.sums(state, points))["centers"]

    def _network(self, widths: list[int]) -> Network:
        return [
            [
                self._tensor(self._rng.uniform(-1, 1, shape) / np.sqrt(inputs)).requires_grad_()
                for shape in ((inputs, outputs), outputs)
            ]
            for inputs, outputs in pairwise(widths)
        ]

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


def nearest_neighbours(x: Array, count: int) -> Array:
    """The positions of each row's nearest other rows: (n, count)."""
    points, found = Points.of(x), []
    for start in range(0, len(x), 256):
        d = points.distances(x[start : start + 256])
        np.fill_diagonal(d[:, start:], np.inf)
        found.append(np.sort(np.argpartition(d, count - 1, axis=1)[:, :count], axis=1))
    return np.vstack(found)


def _forward(network: Network, x: torch.Tensor) -> torch.Tensor:
    for depth, (matrix, offset) in enumerate(network):
        x = torch.addmm(offset, x.relu() if depth else x, matrix)
    return x


def _distances(some: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    lengths = some.square().sum(1, keepdim=True) + others.square().sum(1)
    return torch.addmm(lengths, some, others.T, alpha=-2).clamp(min=0)


def _neighbour_loss(z: torch.Tensor, near: torch.Tensor) -> torch.Tensor:
    """How badly a Cauchy kernel tells each row's own neighbour from those of the other rows."""
    attraction = (z - near).square().sum(1).log1p().mean()
    similarity = (1 + _distances(z, near)).reciprocal()
    return attraction + similarity.mean(1).log().mean()


def _fuzzy_loss(z: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    """J per row, with the memberships held, as a share of the batch's variance."""
    d = _distances(centers, z)
    pull = torch.as_tensor(fuzzy_memberships(_array(d), _FCM.rule.m).pull).to(d)
    return (pull * d).sum(0).mean() / (z.var(0).sum().detach() + 1e-12)


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().numpy().astype(float)
