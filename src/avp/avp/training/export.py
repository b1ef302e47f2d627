"""Between a torch network and a policy file, in both directions."""

import copy
import logging
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from avp.errors import InputError
from avp.training.trainer import Trainer
from avp.viewpoint.policy_file import INFO_KEY, PolicyFile, PolicyInfo

Weights = Mapping[str, np.ndarray]

_OPSET = 18  # the exporter's own, and within reach of the oldest ONNX Runtime that we take
_TOLERANCE = 1e-3  # relative, and absolute near zero; float32 sums in another order differ by far less


class Exporter:
    """Traces the network once, which takes seconds. Other weights are then put into that graph by name."""

    def __init__(self, trainer: Trainer, info: PolicyInfo) -> None:
        self._network = copy.deepcopy(trainer.network).cpu().eval()
        self._examples = trainer.examples()
        self._model = self._traced(list(trainer.outputs))
        onnx.helper.set_model_props(self._model, {INFO_KEY: info.model_dump_json()})

    def policy(self, weights: Weights, name: str) -> PolicyFile:
        """With every weight, those that only training reads too, so that the file can be fine-tuned."""
        tensors = self._model.graph.initializer
        for index in reversed(range(len(tensors))):
            if tensors[index].name in weights:
                del tensors[index]
        tensors.extend(numpy_helper.from_array(weights[key], key) for key in sorted(weights))
        policy = PolicyFile(self._model.SerializeToString(), name)
        self._check(policy, weights)
        return policy

    def _check(self, policy: PolicyFile, weights: Weights) -> None:
        set_weights(self._network, weights)
        for example in self._examples:
            with torch.no_grad():
                wanted = self._network(*map(torch.as_tensor, example.values()))
            wanted = [wanted] if isinstance(wanted, torch.Tensor) else wanted
            for (name, found), output in zip(policy.run(**example).items(), wanted, strict=True):
                if not np.allclose(found, output.numpy(), _TOLERANCE, _TOLERANCE):
                    raise RuntimeError(f"The exported network's {name!r} differs from the trained one's.")

    def _traced(self, outputs: list[str]) -> onnx.ModelProto:
        first = self._examples[0]
        free_axes = [
            {
                axis: torch.export.Dim.DYNAMIC
                for axis in range(first[name].ndim)
                if len({example[name].shape[axis] for example in self._examples}) > 1
            }
            for name in first
        ]
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists torchvision's missing operators
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # of torch's own use of itself
            model = torch.onnx.export(
                self._network,
                tuple(torch.as_tensor(array.copy()) for array in first.values()),  # strides do not export
                input_names=list(first),
                output_names=outputs,
                dynamic_shapes=free_axes,
                opset_version=_OPSET,
                dynamo=True,
                optimize=False,  # it would fold weights together, and lose their names
                verbose=False,
            ).model_proto
        graph = model.graph
        del graph.value_info[:]
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
            del part.metadata_props[:]  # stack traces, with this machine's paths
        return model


def weights_of(network: torch.nn.Module) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def set_weights(network: torch.nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def weights_in(policy: PolicyFile, network: torch.nn.Module) -> Weights:
    """The file's weights for this network."""
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(policy.contents).graph.initializer}
    weights = {}
    for name, tensor in network.state_dict().items():
        if name not in stored or tuple(stored[name].dims) != tuple(tensor.shape):
            raise InputError(
                f"{policy.name} has no weights of shape {tuple(tensor.shape)} for {name!r}: it is of another "
                "network than these settings make."
            )
        weights[name] = numpy_helper.to_array(stored[name])
        if not np.isfinite(weights[name]).all():
            raise InputError(f"The weights {name!r} in {policy.name} are not finite.")
    return weights
