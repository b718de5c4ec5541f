"""The parameters that both optimizing methods take."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field

from stylehub.core.method import Setup
from stylehub.core.params import PictureOptions

MAX_WORK_PIXELS = 2560 * 2560

Layer = Literal[
    "relu1_1", "relu1_2",
    "relu2_1", "relu2_2",
    "relu3_1", "relu3_2", "relu3_3", "relu3_4",
    "relu4_1", "relu4_2", "relu4_3", "relu4_4",
    "relu5_1", "relu5_2", "relu5_3", "relu5_4",
]  # fmt: skip
Layers = Annotated[tuple[Layer, ...], Field(min_length=1), AfterValidator(lambda names: tuple(sorted(set(names))))]
Optimizer = Literal["adam", "lbfgs"]
StyleLoss = Literal["wasserstein", "gram"]
Start = Literal["content", "noise"]
Network = Literal["vgg16", "vgg19"]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run with every choice made."""

    steps: int
    scales: int | None = None  # None: halve until the picture is small
    optimizer: Optimizer = "adam"
    learning_rate: float = 0.035
    init: Start = "content"
    network: Network = "vgg16"
    content_layers: tuple[str, ...] = ("relu4_2",)
    content_weight: float
    style_layers: tuple[str, ...]
    style_weight: float = 1.0
    tv_weight: float
    geometric_weights: bool = False
    style_scale: float = 1.0

    @property
    def layers(self) -> set[str]:
        return {*self.content_layers, *self.style_layers}


@dataclass(frozen=True, kw_only=True)
class Recipe(Plan):
    """A plan whose style loss compares statistics."""

    style_layers: tuple[str, ...] = ("relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1")
    style_loss: StyleLoss = "wasserstein"
    all_layers: bool = False
    activation_shift: bool = False
    chained: bool = False
    shrink_masks: bool = False


@dataclass(frozen=True, kw_only=True)
class PatchPlan(Plan):
    """A plan whose style loss compares patches."""

    style_layers: tuple[str, ...] = ("relu3_1", "relu4_1")
    patch_stride: int = 2
    zooms: int = 0
    rotations: int = 0
    texture_weight: float = 1.2

    @property
    def texture(self) -> Recipe:
        """Statistics of the layers below the patches. Without them, colours drift and the picture turns grainy."""
        layers = "relu1_1", "relu2_1"
        return Recipe(
            steps=self.steps, content_weight=0, tv_weight=0, style_layers=layers, style_scale=self.style_scale
        )

    @property
    def layers(self) -> set[str]:
        return super().layers | set(self.texture.style_layers)


AnyPlan = TypeVar("AnyPlan", bound=Plan)


class DescentOptions(PictureOptions):
    steps: int | None = Field(None, ge=1, le=5000, description="Steps of the optimizer, over all scales together")
    content_weight: float | None = Field(None, ge=0, le=1000, description="How firmly the photo's shapes are kept")
    style_weight: float | None = Field(None, ge=0, le=1000, description="How closely the style is matched")
    tv_weight: float | None = Field(None, ge=0, le=1000, description="Smoothness: the weight of total variation")
    optimizer: Optimizer | None = Field(None, description="Adam is quick; L-BFGS goes further in a long run")
    learning_rate: float | None = Field(
        None, ge=0.001, le=1, description="Size of the largest step, as a share of the range from black to white"
    )
    init: Start | None = Field(None, description="Start from the photo, or from noise drawn from the seed")
    scales: int | None = Field(None, ge=1, le=6, description="Sizes painted in turn, each twice the one before")
    network: Network = Field("vgg16", description="The network whose features are compared")
    content_layers: Layers | None = Field(None, description="Layers of the content loss")
    style_layers: Layers | None = Field(None, description="Layers of the style loss")

    def over(self, defaults: AnyPlan) -> AnyPlan:
        """The defaults, but for what the caller chose."""
        chosen = {field.name: getattr(self, field.name, None) for field in fields(defaults)}
        return replace(defaults, **{name: value for name, value in chosen.items() if value is not None})


def work_size(setup: Setup, size: int) -> int:
    from stylehub import inference

    return min(size, {"cuda": 1024, "mps": 768}.get(inference.choose(setup.device).type, 512))
