"""A model's README.md: a Hub model card whose front matter is the record of the model."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from stylehub.errors import ModelError
from stylehub.nets import Architecture, architecture_named

FORMAT = 1
MAX_BYTES = 1_000_000
_HUB_FIELDS = ("license", "license_name")  # kept outside our record, where the Hub looks for them
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)


class NotACard(ModelError):
    """The file is absent, or is some other README."""


class Source(BaseModel):
    """Where a card without weights finds them: someone else's checkpoint on the Hub, at a fixed commit."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    repo: str
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")
    file: str
    megabytes: float = Field(gt=0, allow_inf_nan=False)
    sha256: str | None = None


class Card(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    method: str
    title: str
    summary: str = ""
    architecture: dict[str, Any]  # "name" picks the network; the rest are its arguments
    sha256: str = ""
    source: Source | None = None
    tested: bool = True  # False if this project has not run the weights
    license: str = "unknown"
    license_name: str = ""  # which the Hub asks for if the licence is "other"
    credit: str = ""  # whose weights they are, if not the card's author's
    work_size: Annotated[int, Field(ge=1, le=8192)] | None = None  # the long side at which the model looks best
    detail: Annotated[float, Field(ge=0, le=2)] = 0.5  # how much of a large photo's fine structure results take back
    medium: Literal["oil", "paper", "photo"] = "oil"  # thick paint; flat colour or line; no painting at all
    two_passes: bool = False  # whether a large picture is painted small first, then again for the brushwork
    outlines: Annotated[float, Field(ge=0, le=1)] = 0  # how black the photo's contours are printed over a result
    input: str = "photo"  # or "labels", "sketch"
    palette: dict[str, Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]] = {}  # each label's name and colour
    training_data: str = ""  # with its terms
    command: str = ""
    scores: dict[str, float] = {}
    text: str = ""  # the Markdown below the front matter

    @model_validator(mode="before")
    @classmethod
    def _implied_passes(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """In format 1 a card need not say: a collection's painter then has two passes, and all else one."""
        own_network = isinstance(found := fields.get("architecture"), dict) and found.get("name") == "generator"
        return {"two_passes": own_network and fields.get("method") == "cyclegan" and fields.get("detail") != 1} | fields

    @property
    def network_spec(self) -> Architecture:
        return architecture_named(self.architecture.get("name"))

    @property
    def paints(self) -> bool:
        return self.input == "photo" and self.method != "pix2pix" and self.medium != "photo" and self.detail < 1

    @property
    def blank(self) -> str:
        """The colour of an empty canvas: the first label's, or paper."""
        return next(iter(self.palette.values()), "#ffffff")

    @classmethod
    def read(cls, path: Path) -> "Card":
        front, text = _split(path)
        record = front.get("stylehub")
        if not isinstance(record, dict):
            raise NotACard(f"{path} is not a stylehub model card: its front matter has no stylehub record.")
        if isinstance(record.setdefault("format", None), int) and record["format"] > FORMAT:
            raise ModelError(f"{path} is in model format {record['format']}. Upgrade stylehub to open it.")
        try:
            return cls.model_validate(
                {**record, **{key: front[key] for key in _HUB_FIELDS if key in front}, "text": text}
            )
        except ValidationError as error:
            problem = error.errors()[0]
            field = ".".join(map(str, problem["loc"]))
            raise ModelError(f"The card {path} has a bad {field!r}: {problem['msg']}. Correct it.") from None

    def markdown(self, replacing: Path | None = None) -> str:
        """What the card at `replacing` holds beyond these fields, such as more tags, stays."""
        earlier = _split(replacing)[0] if replacing and is_card(replacing) else {}
        record = self.model_dump(mode="json", exclude={*_HUB_FIELDS, "text"}, exclude_defaults=True)
        unknown = {key: value for key, value in earlier.get("stylehub", {}).items() if key not in Card.model_fields}
        front = {
            **earlier,  # for its order
            "library_name": "stylehub",
            "pipeline_tag": "image-to-image",
            "tags": ["style-transfer", self.method],
            **earlier,
            **{key: getattr(self, key) for key in _HUB_FIELDS if getattr(self, key)},
            "stylehub": {"format": self.format, **record, "two_passes": self.two_passes, **unknown},
        }
        return with_front_matter(front, self.text)


def with_front_matter(front: dict[str, Any], text: str) -> str:
    dumped = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, default_flow_style=None, width=116)
    return f"---\n{dumped}---\n\n{text}\n"


def is_card(path: Path) -> bool:
    """Whether the file means to be a model card. A damaged one does, so that its fault is reported."""
    try:
        Card.read(path)
    except ModelError as error:
        return not isinstance(error, NotACard)
    return True


def _split(path: Path) -> tuple[dict[str, Any], str]:
    try:
        if not path.is_file():
            raise NotACard(f"The model card {path} is missing. Copy the whole model folder.")
        if path.stat().st_size > MAX_BYTES:
            raise NotACard(f"{path} is past the limit of {MAX_BYTES / 1e6:g} MB for a model card. Shorten it.")
        before, *parts = _FENCE.split(path.read_text("utf-8-sig", "replace"), 2)
    except OSError as error:
        raise ModelError(f"The card {path} cannot be read: {error.strerror}.") from None
    if before.strip() or len(parts) < 2:
        raise NotACard(f"{path} is not a stylehub model card: it has no front matter between two '---' lines.")
    try:
        front = yaml.load(parts[0], _PlainLoader)
    except Exception as error:  # a wrong value under one of YAML's own tags can raise anything
        kind = ModelError if "\nstylehub:" in parts[0] else NotACard
        raise kind(f"The front matter of {path} is not valid: {' '.join(str(error).split()):.200}") from None
    return front if isinstance(front, dict) else {}, parts[1].strip()


class _PlainLoader(yaml.SafeLoader):
    """Without aliases, through which a few lines can stand for gigabytes."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("it uses a YAML alias. Write the value out.")
        return super().compose_node(parent, index)
