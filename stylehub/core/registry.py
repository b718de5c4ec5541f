"""The methods, by name."""

from stylehub.core.method import Category, Method
from stylehub.errors import ModelError, ParameterError, suggest
from stylehub.hub import Model

DEFAULT = "wct"
_METHODS: dict[str, Method] = {}


def register(method: Method) -> None:
    """Offer a method through the call, the command line, the app, the endpoint and the reference."""
    _METHODS[method.name] = method


def available() -> dict[str, Method]:
    return _METHODS


def ranked(*categories: Category) -> list[Method]:
    """The methods of these categories, or all of them, in the order in which to offer them."""
    chosen = (method for method in _METHODS.values() if method.category in categories or not categories)
    return sorted(chosen, key=lambda method: method.rank)


def get(name: object) -> Method:
    if not isinstance(name, str) or name not in _METHODS:
        raise ParameterError(f"There is no method {name!r}. {suggest(str(name), _METHODS)}")
    return _METHODS[name]


def of_model(model: Model) -> Method:
    if model.card.network_spec.kind == "segmenter":
        raise ModelError(f"{model.name!r} finds regions, and paints nothing. Give it to `select` as its `model`.")
    method = get(model.method)
    if method.network_kind != model.card.network_spec.kind:
        raise ModelError(f"The network of {model.name!r} is not one for the method {model.method!r}. Correct its card.")
    return method
