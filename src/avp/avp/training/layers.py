"""A perceptron in NumPy, which spares each worker process PyTorch's 400 MB."""

from collections.abc import Sequence

import numpy as np

Layers = Sequence[tuple[np.ndarray, np.ndarray]]  # each one's weight and bias, with a ReLU between two


def run_layers(layers: Layers, values: np.ndarray) -> np.ndarray:
    for weight, bias in layers[:-1]:
        values = np.maximum(values @ weight.T + bias, 0)
    return values @ layers[-1][0].T + layers[-1][1]
