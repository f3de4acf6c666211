"""Find a PyTorch Geometric model's class, and fill in its constructor's arguments."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from torch import nn

from dropedge_lab.errors import InputError

# What a constructor is offered, under PyG's name, and the other names that PyG's own code uses.
_OFFERED = {
    "in_channels": ("num_features", "num_node_features"),
    "out_channels": ("num_classes",),
    "hidden_channels": ("hidden",),
    "num_layers": ("depth",),
    "dropout": (),
}
_USUAL_NAME = {name: usual for usual, others in _OFFERED.items() for name in (usual, *others)}
_SETTINGS = {"num_layers": "depth", "hidden_channels": "model.hidden", "dropout": "model.dropout"}
_STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def is_pyg_name(class_name: str) -> bool:
    """Whether the name is of a class in torch_geometric.nn, as `GIN` is, and not of the user's."""
    return class_name.isidentifier() or class_name.startswith("torch_geometric.nn.")


def find_class(class_name: str) -> type[nn.Module]:
    """The class with this name. It must be a Module, since a stored setting may name it."""
    if is_pyg_name(class_name):
        found = _in_pyg(class_name)
    else:
        try:
            found = pkgutil.resolve_name(class_name)
        except (ImportError, AttributeError, ValueError, SyntaxError) as error:
            raise InputError(
                f"Cannot import {class_name}: {error}. Your own Python files go in the "
                "--config-dir folder."
            ) from error
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(
            f"model.class_name must name a subclass of torch.nn.Module; {class_name} is not one."
        )
    return found


def _in_pyg(class_name: str) -> Any:
    try:
        library = import_module("torch_geometric.nn")
    except ImportError as error:
        raise InputError("This needs PyTorch Geometric: pip install torch-geometric.") from error
    classes = {name: kind for name, kind in vars(library).items() if isinstance(kind, type)}
    wanted = class_name.rpartition(".")[2]
    if wanted in classes:
        return classes[wanted]
    by_lower_case = {name.lower(): name for name in classes}
    nearest = get_close_matches(wanted.lower(), by_lower_case, n=1, cutoff=0.7)
    hint = f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""
    raise InputError(
        f"torch_geometric.nn has no class {wanted}.{hint} Name a class of your own with its "
        f"module, as in model.class_name=mygnn.{wanted}."
    )


@dataclass(frozen=True)
class Constructor:
    """A class or function that makes a network, and the user's `args` for it."""

    make: Callable[..., nn.Module]
    args: Mapping[str, Any]

    @property
    def name(self) -> str:
        return getattr(self.make, "__name__", "The model")

    @property
    def receivers(self) -> dict[str, str]:
        """The arguments that we fill in, and PyG's name for what each gets."""
        named = _USUAL_NAME.keys() & _parameters(self.make)[0].keys() - self.args.keys()
        asked = {k: v for k, v in self.args.items() if isinstance(v, str) and v in _OFFERED}
        return {name: _USUAL_NAME[name] for name in sorted(named)} | asked

    def ignored(self) -> dict[str, str]:
        """Those of our settings that reach no argument, each with the cause and the fix."""
        reasons = {}
        for usual in [name for name in _SETTINGS if name not in self.receivers.values()]:
            given = [name for name in self.args if _USUAL_NAME.get(name) == usual]
            reasons[_SETTINGS[usual]] = (
                f"model.args.{given[0]} replaces it"
                if given
                else f"{self.name} has no argument {usual}; if it has another name for that, "
                f"add model.args.NAME={usual}"
            )
        return reasons

    def check(self) -> None:
        """Raise for an argument that is unknown or missing."""
        known, takes_any = _parameters(self.make)
        for name, value in self.args.items():
            if name not in known and not takes_any:
                raise InputError(
                    f"{self.name} has no argument {name}, which model.args.{name} sets; it has "
                    f"{', '.join(known) or 'none'}."
                )
            # Tables would show the run at a depth that it does not have.
            if name == "num_layers" and name in known and name not in self.receivers:
                raise InputError(f"Set depth={value}, not model.args.num_layers={value}.")
        given = {*self.args, *self.receivers}
        if missing := [name for name, needed in known.items() if needed and name not in given]:
            raise InputError(
                f"{self.name} needs a value for {', '.join(missing)}: add "
                f"model.args.{missing[0]}=VALUE. To pass on one of the run's sizes or settings, "
                f"write its name as the value: {', '.join(_OFFERED)}."
            )

    def __call__(self, **offered: float) -> nn.Module:
        filled = {name: offered[usual] for name, usual in self.receivers.items()}
        arguments = {**self.args, **filled}
        try:
            network = self.make(**arguments)
        except (TypeError, ValueError) as error:
            shown = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
            raise InputError(
                f"{self.name}({shown}) failed: {str(error).rstrip('.')}. Check model.args and "
                "model.hidden."
            ) from error
        if not isinstance(network, nn.Module):
            raise InputError(f"{self.name} must return a torch.nn.Module; got {network!r}.")
        return network


def _parameters(make: Callable[..., Any]) -> tuple[dict[str, bool], bool]:
    """Whether each named argument is required, and whether any other name is taken too."""
    functions = [make]
    if isinstance(make, type):
        bases = [base for base in make.__mro__ if base not in (nn.Module, object)]
        functions = [vars(base)["__init__"] for base in bases if "__init__" in vars(base)]
    required: dict[str, bool] = {}
    takes_any = False
    for function in functions:
        parameters = inspect.signature(function).parameters.values()
        for each in parameters:
            if each.kind not in _STARRED and each.name != "self":
                is_own = function is functions[0]
                required.setdefault(each.name, is_own and each.default is each.empty)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        # A class that takes the input's size itself also gives its base class the other sizes.
        if not takes_any or "in_channels" in map(_USUAL_NAME.get, required):
            break
    return required, takes_any
