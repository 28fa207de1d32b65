"""Helpers that the training scripts share."""

import pickle
from pathlib import Path

import numpy as np

from oqa.similarity.encoder import Encoder, Floats
from oqa.similarity.weights import DATA, Arrays

DATA_DIRECTORY = Path(__file__).parent / "data"


def read_data_lines(name: str) -> list[str]:
    return [line for line in (DATA_DIRECTORY / name).read_text().splitlines() if not line.startswith(";")]


def save_arrays(name: str, arrays: Arrays) -> None:
    DATA.mkdir(exist_ok=True)
    np.savez(DATA / f"{name}.npz", allow_pickle=False, **arrays)


def quantize_int8(rows: Floats) -> tuple[np.ndarray, Floats]:
    scale = np.maximum(np.abs(rows).max(axis=1), 1e-9) / 127
    return np.rint(rows / scale[:, None]).astype(np.int8), scale.astype(np.float32)


class CachedEncoder(Encoder):
    """Encoding is most of the cost of training, so vectors are kept between runs."""

    def __init__(self, cache: Path) -> None:
        super().__init__()
        self._cache = cache
        self._vectors: dict[str, Floats] = pickle.loads(cache.read_bytes()) if cache.exists() else {}

    def encode(self, texts: list[str]) -> Floats:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        self._vectors.update(zip(new, super().encode(new), strict=True))
        if len(new) > 500:
            self._cache.parent.mkdir(parents=True, exist_ok=True)
            self._cache.write_bytes(pickle.dumps(self._vectors))
        return np.array([self._vectors[text] for text in texts])


class Adam:
    def __init__(self, weights: Arrays, rates: dict[str, float], decay: float, steps: int) -> None:
        self._weights, self._rates, self._decay, self._steps = weights, rates, decay, steps
        self._means = {name: np.zeros_like(array) for name, array in weights.items()}
        self._squares = {name: np.zeros_like(array) for name, array in weights.items()}
        self._step_count = 0

    def step(self, gradients: Arrays) -> None:
        self._step_count += 1
        schedule = min(self._step_count / 30, 1.02 - self._step_count / self._steps)
        for name, gradient in gradients.items():
            mean, square, rate = self._means[name], self._squares[name], self._rates[name] * schedule
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            self._weights[name] *= 1 - rate * self._decay
            self._weights[name] -= rate * mean / (np.sqrt(square / (1 - 0.99**self._step_count)) + 1e-6)
