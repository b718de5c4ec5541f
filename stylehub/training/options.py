"""The settings of each recipe. Free of PyTorch, so that the command line can list them at once."""

from typing import Annotated, Literal

from pydantic import Field

from stylehub.core.params import Options, PictureParam

DEFAULT_MINUTES = 15
FOR_THE_CARD = {"title", "license", "data_terms", "sample"}  # settings that do not change what is learned


class Training(Options):
    steps: int | None = Field(None, ge=1, description="Stop after this many steps")
    minutes: float | None = Field(None, ge=0.01, description=f"Stop after this long; {DEFAULT_MINUTES} by default")
    batch: int | None = Field(None, ge=1, le=256, description="Pictures a step in each process; by default to suit")
    crop: int | None = Field(None, ge=64, le=1024, description="Side of a crop, rounded down to a multiple of 32")
    learning_rate: float | None = Field(None, ge=1e-6, le=0.1, description="Peak rate; the recipe's own by default")
    start_from: str | None = Field(None, description="A model to go on from, or 'scratch'; the recipe's own by default")
    seed: int = Field(0, ge=0, le=2**32 - 1, description="Seeds the weights and the order of the data")
    title: str | None = Field(None, description="The model's title in its card")
    license: str = Field("unknown", description="The model's licence, as a Hub identifier")
    data_terms: str = Field("", description="Where the training data is from and its terms, for the card")
    sample: PictureParam | None = Field(None, description="The input for the card's sample; an example by default")


class Johnson(Training):
    style_size: int = Field(700, ge=64, le=2048, description="Long side of the painting; larger gives larger strokes")
    part: tuple[Annotated[float, Field(ge=0, le=1)], ...] | None = Field(
        None,
        min_length=4,
        max_length=4,
        description="Learn from this part alone: left, top, right, bottom, from 0 to 1",
    )
    layout: float = Field(0.4, ge=0.1, le=0.95, description="How much of the photo's layout to keep")
    loose: bool = Field(False, description="Judge the layout at half size, so that fine detail gives way to strokes")
    follow: float = Field(0, ge=0, le=100, description="Weight of laying strokes along the photo's contours")
    tone: float = Field(0, ge=0, le=100, description="Weight of keeping a dark photo darker than a light one")
    matching: float = Field(3, ge=0, le=100, description="Weight of matching each place to one in the painting")
    restraint: float = Field(6, ge=0, le=100, description="Weight against motifs on the faces in the portraits")
    colour: float = Field(0, ge=0, le=100, description="Weight of keeping the photo's colours; 4 keeps them")
    wash: float = Field(0, ge=0, le=0.9, description="How far the kept colours are thinned, as on white paper")
    adversarial: float = Field(
        0.06, ge=0, le=1, description="Weight of the loss that asks for the painting's brushwork"
    )


class Wct(Training):
    layout: float = Field(0.29, ge=0.1, le=0.95, description="How much of the photo's layout to keep")
    matching: float = Field(3, ge=0, le=100, description="Weight of matching each place to one in the painting")
    adversarial: float = Field(0.12, ge=0, le=1, description="Weight of the loss that asks for real brushwork")


class CycleGan(Training):
    layout: float = Field(0.4, ge=0.1, le=0.95, description="How much of the photo's layout to keep")
    layout_weight: float = Field(2, ge=0.01, le=100, description="The layout loss's weight before it adjusts itself")
    cycle: float = Field(1, ge=0, le=100, description="Weight of the cycle-consistency loss")
    identity: float = Field(0.5, ge=0, le=100, description="Weight of the identity loss")
    colour: float = Field(1, ge=0, le=100, description="Weight of keeping the broad colours")
    statistics: float = Field(3, ge=0, le=100, description="Weight of matching the collection's VGG statistics")
    restraint: float = Field(6, ge=0, le=100, description="Weight against changing the people in the portraits")
    calm: float = Field(0, ge=0, le=100, description="Weight against bold marks where the photo is bare")
    typical: float = Field(1, ge=0.05, le=1, description="Imitate only this share: the pictures least like the others")
    exchange: float = Field(0, ge=0, le=100, description="Weight of turning the source's own colours into the target's")
    outlines: float = Field(0, ge=0, le=1, description="How black the photo's contours are printed over a result")
    photographic: bool = Field(False, description="Both collections are photographs")


class Season(Training):
    season: Literal["winter", "summer"] = Field("winter", description="The season to make")
    by_rule: float = Field(0.7, ge=0, le=1, description="The share of the budget before the discriminator takes part")
    adversarial: float = Field(2, ge=0, le=100, description="Weight of the loss that asks for real snow or grass")
    typical: float = Field(0.25, ge=0.01, le=1, description="Imitate only this share of the target: the most in season")


class Regions(Training):
    views: int = Field(1600, ge=8, le=20_000, description="Views that the backbone describes once; each holds 3 MB")


class Pix2Pix(Training):
    input: Literal["auto", "photo", "labels", "edges"] = Field(
        "auto", description="What the inputs are, for the card; auto tells from the pictures"
    )
    direction: Literal["left-to-right", "right-to-left"] = Field(
        "left-to-right", description="Which half of a side-by-side picture is the input"
    )
    keep_palettes: bool = Field(False, description="Keep the starting model's colour schemes, among which seeds choose")
    l1: float = Field(10, ge=0, le=1000, description="Weight of the L1 loss")
    adversarial: float = Field(1, ge=0, le=100, description="Weight of the conditional discriminator's loss")
    perceptual: float = Field(3, ge=0, le=100, description="Weight of matching the target's layout in VGG features")
