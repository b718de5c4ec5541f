"""A model's README.md: a Hub model card whose front matter is the record of the model."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from stylehub.errors import ModelError

FORMAT = 1


class Card(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = FORMAT
    method: str
    title: str
    summary: str = ""
    architecture: dict[str, Any]  # "name" picks the network; the rest are its arguments
    sha256: str = ""
    license: str = "unknown"
    work_size: int | None = None  # the long side at which the model looks best
    detail: float = 0.5  # how much of a large photo's fine structure its results take back
    input: str = "photo"  # or "labels", "sketch"
    palette: dict[str, str] = {}  # for label input: each part's name and colour
    training_data: str = ""  # with its terms
    command: str = ""
    scores: dict[str, float] = {}
    text: str = ""  # the Markdown below the front matter

    @classmethod
    def read(cls, path: Path) -> "Card":
        try:
            _, front, text = f"\n{path.read_text('utf-8-sig')}\n".split("\n---\n", 2)
            data = yaml.safe_load(front)
            record = {**data["stylehub"], "license": data.get("license", "unknown"), "text": text.strip()}
            if record["format"] > FORMAT:
                raise ModelError(f"{path} is in model format {record['format']}. Upgrade stylehub to open it.")
            return cls.model_validate(record)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ModelError(f"The card {path} has a bad {problem['loc'][0]!r}: {problem['msg']}.") from None
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError):
            raise ModelError(f"{path} is missing or is not a stylehub model card.") from None

    def markdown(self) -> str:
        record = self.model_dump(exclude={"license", "text"}, exclude_defaults=True)
        front = {
            "license": self.license,
            "library_name": "stylehub",
            "pipeline_tag": "image-to-image",
            "tags": ["style-transfer", self.method],
            "stylehub": {"format": self.format, **record},
        }
        dumped = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, default_flow_style=None, width=116)
        return f"---\n{dumped}---\n\n{self.text}\n"
