"""Files from the Hugging Face Hub, through its client and its cache: verified, and with errors in plain words."""

import contextlib
import functools
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stylehub import files
from stylehub.errors import ModelError
from stylehub.hub.folders import MAX_BYTES

_COMMIT, _SHA256 = re.compile(r"[0-9a-f]{40}"), re.compile(r"[0-9a-f]{64}")
_DAY = 86_400


class NoSuchFile(ModelError):
    """The repository exists and lacks the file."""


def writable(cache: str) -> Path:
    """A cache folder, or a stand-in for it. On a Space, files fetched at build time leave it another user's."""
    folder = files.expanded(cache)
    return folder if os.access(files.nearest_existing(folder), os.W_OK) else Path(_stand_in(folder).name)


@functools.cache
def _stand_in(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """It has links to all that the cache holds."""
    logging.getLogger("stylehub").warning("%s is read-only, so new downloads last only as long as this run.", folder)
    stand_in = tempfile.TemporaryDirectory(prefix="stylehub-cache-")
    for path in filter(Path.is_file, folder.absolute().glob("[!.]*/**/*")):
        (copy := Path(stand_in.name, path.relative_to(folder.absolute()))).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copyfile if "refs" in copy.parts else os.symlink)(path, copy)  # a branch's note gets written to
    return stand_in


@dataclass(frozen=True)
class HubFile:
    repo: str
    filename: str
    revision: str | None = None
    repo_type: str = "model"

    def __str__(self) -> str:
        kind = "" if self.repo_type == "model" else f"{self.repo_type}s/"
        return f"hf://{kind}{self.repo}{f'@{self.revision}' if self.revision else ''}/{self.filename}".rstrip("/")

    def cached(self) -> Path | None:
        return Path(found) if isinstance(found := self._look_up(), str) else None

    @contextlib.contextmanager
    def pinned(self) -> Iterator["HubFile"]:
        """This file at the commit that its revision names now, or named last time if the Hub gives no answer.

        The cache's note of that commit moves only if the block ends well. So an update that is cut short leaves
        the version before it usable offline.
        """
        if _COMMIT.fullmatch(self.revision or ""):
            yield self
            return
        found, known = self._download(dry_run=True), self.cached()
        yield replace(self, revision=found.commit_hash)
        if known is None or found.commit_hash not in known.parts:
            self._download()

    def fetch(self, sha256: str | None = None) -> Path:
        """Verified against `sha256`, or else on arrival against the hash by which the Hub names a large file."""
        if isinstance(found := self._look_up(), str):
            path = Path(found)
        elif found is not None:  # the cache remembers that this commit lacks it
            raise self._missing()
        else:
            if (size := self._download(dry_run=True).file_size or 0) > MAX_BYTES:
                raise ModelError(f"{self} is {size / 1e9:.1f} GB, past the limit of {MAX_BYTES / 1e9:g} GB.")
            path = Path(self._download())
            sha256 = sha256 or _hub_hash(path)
        with self._explained():
            if not sha256 or files.sha256(path) == sha256:
                return path
            if _hub_hash(path) == files.sha256(path):  # intact, so it stays: other revisions may share it
                raise ModelError(
                    f"{self} is corrupt on the Hub: it does not match the checksum in its card. "
                    "Ask its owner to publish it again, or name another revision."
                )
            # The blob goes too, or the client would link to it again.
            for stale in (path.resolve(), path):
                stale.unlink(missing_ok=True)
        raise ModelError(
            f"The download of {self} is corrupt: it fails its checksum. It has been removed from the cache; try again."
        )

    @property
    def _place(self) -> dict[str, Any]:
        from huggingface_hub import constants

        return {"revision": self.revision, "repo_type": self.repo_type, "cache_dir": writable(constants.HF_HUB_CACHE)}

    def _look_up(self) -> Any:
        from huggingface_hub import try_to_load_from_cache

        with self._explained():
            return try_to_load_from_cache(self.repo, self.filename, **self._place)

    def _download(self, dry_run: bool = False) -> Any:
        """The client retries, and falls back on its cache."""
        from huggingface_hub import constants, hf_hub_download

        # Behind a slow mirror people set this to decades, which overflows the client's wait for a connection.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
        with self._explained():
            return hf_hub_download(self.repo, self.filename, dry_run=dry_run, **self._place)

    def _missing(self) -> NoSuchFile:
        return NoSuchFile(f"The repository {self.repo!r} has no file {self.filename!r}. Check its name.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the client's exceptions into sentences."""
        from huggingface_hub import errors

        try:
            yield
        except errors.RemoteEntryNotFoundError:
            raise self._missing() from None
        except (errors.LocalEntryNotFoundError, errors.DryRunError) as error:
            raise ModelError(self._sentence(error.__cause__ or error)) from None
        except (errors.HTTPError, OSError, ValueError) as error:
            raise ModelError(self._sentence(error)) from None

    def _sentence(self, error: BaseException) -> str:
        from huggingface_hub import errors

        subject, sign_in = f"The repository {self.repo!r}", "sign in with `hf auth login` or HF_TOKEN"
        match error:
            case errors.GatedRepoError():
                return f"{subject} is gated. Accept its terms on the Hub, and {sign_in}."
            case errors.RepositoryNotFoundError():
                return f"{subject} was not found on the Hub. Check the name; if it is private, {sign_in}."
            case errors.RevisionNotFoundError():
                return f"{subject} has no revision {self.revision!r}. Name a branch, a tag or a commit."
            case errors.OfflineModeIsEnabled():
                return f"{self} is not in the cache, and offline mode is on. Unset HF_HUB_OFFLINE to download it once."
            case errors.HfHubHTTPError() if error.response.status_code in (401, 403):
                return f"The Hub refused access to {self} ({reason(error)}). Check your token, and any proxy or mirror."
            case PermissionError():
                return (
                    f"There is no permission to cache {self} in {error.filename}. Set HF_HOME to a folder of your own."
                )
            case OSError() if error.errno and not isinstance(error, ConnectionError):
                return f"{self} cannot be cached: {error.strerror}. Make room, or set HF_HOME to another place."
            case ValueError():
                return f"{self!s:.200} is not a valid Hub address: {reason(error)}."
        return (
            f"The Hub could not be reached for {self}, or the download was cut short ({reason(error)}). "
            "Check the connection and try again."
        )


def _hub_hash(path: Path) -> str | None:
    """The cache names a large file's blob by its SHA-256."""
    return name if path.is_symlink() and _SHA256.fullmatch(name := path.readlink().name) else None


def reason(error: BaseException) -> str:
    """The client's message in one line. An HTTP error's own text is left out: it can hold a signed address."""
    if (response := getattr(error, "response", None)) is not None:
        said = getattr(error, "server_message", None)
        return " ".join(f"HTTP {response.status_code}{f': {said}' if said else ''}".split())[:200]
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
