"""Parameters are declared once, as fields. Checks, flags, controls and reference tables are read from them."""

import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stylehub.errors import ParameterError, suggest
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

MAX_SIDE = 65_500
MAX_STYLES = 16
MAX_STYLE_SCALE = 4

Kind = Literal["bool", "int", "float", "choice", "list", "text", "picture", "callback"]
PictureParam = Annotated[Picture, BeforeValidator(lambda value, info: read(value, info.field_name))]


@dataclass(frozen=True)
class Spec:
    """One parameter, as a front needs it. A default of None leaves the choice to the method."""

    name: str
    kind: Kind
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()  # for a list, what its items may be; empty when they are numbers
    follows_preset: bool = False  # the default is another under some preset
    or_picture: bool = False  # a choice that may be a picture instead


class Options(BaseModel):
    """A set of parameters. Subclasses declare them with `Field(default, ge=, le=, description=)`."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {}  # what each puts in place of the defaults
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check the values. None stands for the default."""
        given = {name: value for name, value in values.items() if value is not None or name not in cls.model_fields}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise ParameterError(cls._explain(error.errors()[0])) from None

    @classmethod
    def take(cls, params: dict[str, Any]) -> Self:
        """Parse this set's own parameters, and remove them from `params`."""
        return cls.parse({name: params.pop(name) for name in cls.model_fields if name in params})

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if not problem["loc"]:
            return f"{reason}."
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            return f"There is no parameter {name!r}. {suggest(name, cls.model_fields)}"
        if problem["type"] == "tuple_type":
            reason = "it takes a list, even of one item"
        return f"{name}={problem['input']!r:.60} is not valid: {reason[0].lower()}{reason[1:]}."

    @classmethod
    def specs(cls) -> list[Spec]:
        specs = []
        for name, field in cls.model_fields.items():
            bounds = {key: getattr(rule, key) for rule in field.metadata for key in ("ge", "le") if hasattr(rule, key)}
            kind, choices = _kind(field.annotation)
            limits, varies = (bounds.get("ge"), bounds.get("le")), any(name in one for one in cls.presets.values())
            either = kind == "choice" and Picture in get_args(field.annotation)
            specs.append(Spec(name, kind, field.default, field.description or "", *limits, choices, varies, either))
        return specs


def _kind(annotation: Any) -> tuple[Kind, tuple[Any, ...]]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType, Annotated):
        return _kind(arguments[0])
    if origin is Literal:
        return "choice", arguments
    if origin is tuple:
        return "list", _kind(arguments[0])[1]
    kinds: dict[Any, Kind] = {bool: "bool", int: "int", float: "float", Picture: "picture", Callable: "callback"}
    return kinds.get(annotation, "text"), ()


class Common(Options):
    """What every method takes, beside `method`, `mask`, `progress` and `previews`."""

    strength: float = Field(1.0, ge=0, le=1, description="0 returns the content, 1 is the full style")
    stroke_size: float = Field(1.0, ge=0.5, le=4, description="Size of a painting's marks; the result keeps its size")
    finish: Literal["paint", "smooth"] = Field(
        "paint", description="Enlarge a painting with the style's own brush marks, paper and canvas, or without"
    )
    portrait: float = Field(
        0.0, ge=0, le=1, description="How far faces keep their features and believable skin in a painting"
    )
    weights: tuple[Annotated[float, Field(ge=0)], ...] | None = Field(
        None, description="Each style's share of a blend; equal by default"
    )
    feather: float = Field(
        0.0, ge=0, le=0.25, description="Width of a soft border inside the mask, as a share of the long side"
    )
    preserve_color: Literal[False, "luminance", "histogram"] = Field(
        False, description="Keep the content's colours: restyle its luminance only, or recolour the style to match it"
    )
    size: int | None = Field(None, ge=1, le=MAX_SIDE, description="Long side of the result; the content's by default")
    work_size: int | None = Field(
        None, ge=1, le=MAX_SIDE, description="Long side at which the method runs, at a stroke_size of 1"
    )
    seed: int = Field(0, ge=0, le=2**32 - 1, description="The same seed gives the same picture")
    device: str | None = Field(None, description="cpu, cuda, cuda:N or mps; the best one present by default")


class TextureSize(Options):
    size: tuple[Annotated[int, Field(ge=1, le=MAX_SIDE)], Annotated[int, Field(ge=1, le=MAX_SIDE)]]


class PictureOptions(Options):
    """The parent of the options of every method that reads a style picture."""

    style_scale: float = Field(
        1.0, ge=0.1, le=MAX_STYLE_SCALE, description="Zoom of the style picture, and so of its motifs"
    )
