"""The parameters that both optimizing methods take, and what the rest of stylehub needs to know of them."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stylehub.core.method import Method, Painter, Setup
from stylehub.core.params import PictureOptions
from stylehub.core.progress import check_callback
from stylehub.hub import vgg
from stylehub.hub.backbones import DINO
from stylehub.imaging.picture import Picture
from stylehub.imaging.reading import read

Layer = Literal[
    "relu1_1", "relu1_2",
    "relu2_1", "relu2_2",
    "relu3_1", "relu3_2", "relu3_3", "relu3_4",
    "relu4_1", "relu4_2", "relu4_3", "relu4_4",
    "relu5_1", "relu5_2", "relu5_3", "relu5_4",
]  # fmt: skip
Layers = Annotated[tuple[Layer, ...], Field(min_length=1), AfterValidator(lambda names: tuple(sorted(set(names))))]
Optimizer = Literal["adam", "lbfgs"]
# Each method has defaults of its own for these.
Steps = Annotated[int, Field(ge=1, le=5000, description="Steps of the optimizer, over all scales together")]
ContentWeight = Annotated[float, Field(ge=0, le=1000, description="How firmly the photo's shapes are kept")]
TvWeight = Annotated[float, Field(ge=0, le=1000, description="Smoothness: the weight of total variation")]
LearningRate = Annotated[
    float, Field(ge=0.001, le=1, description="Size of the longest steps, as a share of the range from black to white")
]
ContentLayers = Annotated[Layers, Field(description="Layers of the content loss")]
StyleLayers = Annotated[Layers, Field(description="Layers of the style loss")]
OnLoss = Annotated[Callable | None, BeforeValidator(lambda value: check_callback(value, "on_loss", "step", "losses"))]


Start = Literal["content", "noise"]
Init = Annotated[
    Start | Picture,
    BeforeValidator(
        lambda value: value if isinstance(value, str) and value in get_args(Start) else read(value, "init")
    ),
]
# Coarse scales would paint over an earlier result, and long steps would shake it.
_CONTINUING = {"scales": 1, "steps": 12, "learning_rate": 0.025}
_FROM_NOISE = {"steps": 64, "learning_rate": 0.12}  # even the colours have yet to be found


class OptimizeOptions(PictureOptions):
    steps: Steps = 26
    like_to_like: bool = Field(
        False, description="The sky takes its strokes from the picture's sky, and a face from its face"
    )
    content_weight: ContentWeight = 0.3
    content_loss: Literal["one-sided", "squared"] = Field(
        "one-sided", description="Mind mostly what the photo's features lose, or all change, as the papers do"
    )
    style_weight: float = Field(1.0, ge=0, le=1000, description="How closely the style is matched")
    tv_weight: TvWeight = 0.7
    optimizer: Optimizer = Field("adam", description="Adam is quick; L-BFGS goes further in a long run")
    learning_rate: LearningRate = 0.055
    init: Init = Field("content", description="Start from the photo or from noise, or continue from an earlier result")
    scales: int | None = Field(
        None, ge=1, le=6, description="Sizes painted in turn, each twice the one before; from about 128 px by default"
    )
    network: vgg.Variant = Field("vgg16", description="The network whose features are compared")
    content_layers: ContentLayers = ("relu4_1",)
    style_layers: StyleLayers = ("relu1_1", "relu2_1", "relu3_1", "relu4_1")
    on_loss: OnLoss = Field(None, description="Called at each step with its number and a dictionary of the losses")

    @model_validator(mode="after")
    def _with_defaults(self) -> Self:
        start = _CONTINUING if isinstance(self.init, Picture) else _FROM_NOISE if self.init == "noise" else {}
        defaults = start | self._defaults()
        vars(self).update({name: value for name, value in defaults.items() if name not in self.model_fields_set})
        return self

    def _defaults(self) -> dict[str, Any]:
        """What the given parameters put in place of the others' defaults."""
        return {}

    @property
    def layers(self) -> set[str]:
        """All that the style is measured on."""
        return set(self.style_layers)

    @property
    def depth_ratio(self) -> int:
        """How much more each content layer weighs than the one above it, and each style layer less."""
        return 1


class TextureOptions(OptimizeOptions):
    """For a style loss that compares statistics."""

    style_loss: Literal["wasserstein", "gram"] = Field(
        "wasserstein", description="Compare means and covariances, or Gram matrices"
    )
    geometric_weights: bool = Field(
        False, description="Halve the style's weight with each layer of depth, and double the content's"
    )
    activation_shift: bool = Field(False, description="Shift activations by -1 in the Gram matrices")
    chained: bool = Field(False, description="Correlate each style layer with the next, not with itself")
    shrink_masks: bool = Field(False, description="Leave each region's rim out of its statistics, so styles mix less")

    @property
    def depth_ratio(self) -> int:
        return 2 if self.geometric_weights else 1


def _work_size(setup: Setup, size: int) -> int:
    from stylehub import inference

    device = inference.choose_device(setup.device)
    on_cpu = 640 if inference.precision(device).itemsize == 2 else 512  # bfloat16 is twice as fast
    return min(size, {"cuda": 1024, "mps": 768}.get(device.type, on_cpu))


def _cpu_seconds(setup: Setup, megapixels: float) -> float:
    options = setup.options
    seconds = options.steps * (0.1 + megapixels * (2 if options.scales == 1 else 0.5))
    return 1 + 1.3 * seconds if options.like_to_like else seconds


def heeding_likeness(prepare: Callable[[Setup], Painter]) -> Callable[[Setup], Painter]:
    """Gives `like_to_like` to a `prepare` that can paint several styles, each in its region."""

    def prepare_alike(setup: Setup) -> Painter:
        from stylehub.methods.optimize import counterparts

        return counterparts.painter(setup, prepare) if setup.options.like_to_like else prepare(setup)

    return prepare_alike


optimizing_method = partial(
    Method,
    downloads=lambda setup: [vgg.FILES[setup.options.network], *(DINO.files if setup.options.like_to_like else ())],
    work_size=_work_size,
    max_work_pixels=2560 * 2560,
    paints=lambda setup: True,
    stroke_powers=(0.5, 1),
    detail=lambda setup: 0.25,
    neural=True,
    slow=True,
    cpu_seconds=_cpu_seconds,
)
