"""One file from the Hugging Face Hub, through its cache."""

from pathlib import Path


def download(repo: str, filename: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repo, filename, revision=revision))
