"""Give a PyTorch Geometric model its edges, in the form that its `forward` asks for."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from torch import Tensor, nn

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.ops.adjacency import Adjacency, edge_list
from dropedge_lab.ops.sparse import SparseMatrix

# The shapes in which a model may want the weights as `edge_attr`: PyG's own E×1, or a vector.
# One that runs with neither gets none: its `forward` has the argument, but its layers do not.
ATTRIBUTE_SHAPES = ((-1, 1), (-1,))


class EdgeInputs(NamedTuple):
    edge_index: Tensor
    edge_weight: Tensor
    edge_attr: Tensor | None

    @classmethod
    def of(cls, matrix: SparseMatrix, attribute_shape: tuple[int, ...] | None) -> "EdgeInputs":
        index, weight = edge_list(matrix)
        return cls(index, weight, weight.view(attribute_shape) if attribute_shape else None)


def takes_attributes(network: nn.Module) -> bool:
    return (
        _takes_data(network.forward) or "edge_attr" in inspect.signature(network.forward).parameters
    )


def call(network: nn.Module, x: Tensor, edges: EdgeInputs) -> Any:
    if _takes_data(network.forward):
        return network(import_module("torch_geometric.data").Data(x=x, **edges._asdict()))
    signature = inspect.signature(network.forward)
    offered = dict.fromkeys(("edge_weight", "edge_weights"), edges.edge_weight)
    if edges.edge_attr is not None:
        offered["edge_attr"] = edges.edge_attr
    taken = {name: value for name, value in offered.items() if name in signature.parameters}
    try:
        signature.bind(x, edges.edge_index, **taken)
    except TypeError as error:
        raise InputError(
            f"{type(network).__name__}.forward must take (x, edge_index), with edge_weight or "
            f"edge_attr if it likes, or (data), and have defaults for the rest: {error}."
        ) from error
    return network(x, edges.edge_index, **taken)


def _takes_data(forward: Callable[..., Any]) -> bool:
    parameters = list(inspect.signature(forward).parameters.values())
    if len(parameters) != 1:
        return False
    (only,) = parameters
    return only.name != "x" and only.kind not in (only.VAR_POSITIONAL, only.VAR_KEYWORD)


class EdgesOfPass:
    """The edges of one forward pass. Under layer-wise sampling, each later layer gets its own."""

    def __init__(self, adjacency: Adjacency, attribute_shape: tuple[int, ...] | None) -> None:
        self._adjacency, self._matrix, self._calls = adjacency, adjacency.draw(), 0
        self._attribute_shape = attribute_shape
        self.first = EdgeInputs.of(self._matrix, attribute_shape)

    def renew(self, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._calls += 1
        if self._calls == 1 or (matrix := self._adjacency.draw()) is self._matrix:
            return None
        drawn = EdgeInputs.of(matrix, self._attribute_shape)
        fresh = dict(zip(map(id, self.first), drawn, strict=True))
        given = [*args[1:], *(value for key, value in kwargs.items() if key != "x")]
        index, weight, _attributes = self.first
        # Anything else with a row for each edge was computed from the first draw.
        others = (each for each in given if isinstance(each, Tensor) and id(each) not in fresh)
        if not any(each is index for each in given) or any(
            each.shape[:1] == weight.shape != self._matrix.shape[:1] for each in others
        ):
            raise self._refusal()
        args = tuple(fresh.get(id(value), value) for value in args)
        return args, {key: fresh.get(id(value), value) for key, value in kwargs.items()}

    def check_renewed(self) -> None:
        if not self._calls and self._adjacency.draw() is not self._matrix:
            raise self._refusal()

    def _refusal(self) -> NotApplicableError:
        return NotApplicableError(
            "To give each layer its own edges, as sampler.layerwise and some methods do, a PyG "
            "model must hand edge_index and edge_weight unchanged to its MessagePassing layers."
        )
