"""Files from the Hugging Face Hub, through its cache and its token: verified, and with errors in plain words."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stylehub.errors import ModelError
from stylehub.hub import checksums
from stylehub.hub.folders import MAX_BYTES

_COMMIT, _SHA256 = re.compile(r"[0-9a-f]{40}"), re.compile(r"[0-9a-f]{64}")


class NoSuchFile(ModelError):
    """The repository exists and lacks the file."""


class Unreachable(ModelError):
    """The Hub gave no answer."""


def download(repo: str, filename: str, revision: str | None = None) -> Path:
    """The file's path in the cache. A cached file at a fixed commit costs no request."""
    with HubFile(repo, filename, revision).pinned() as file:
        return file.fetch()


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
        from huggingface_hub import try_to_load_from_cache

        with explained(self):
            found = try_to_load_from_cache(self.repo, self.filename, revision=self.revision, repo_type=self.repo_type)
        return Path(found) if isinstance(found, str) else None

    @contextlib.contextmanager
    def pinned(self) -> Iterator["HubFile"]:
        """This file at the commit that its revision names now, or named last time if the Hub gives no answer.

        The cache's note of that commit moves only if the block ends well. So an update that is cut short leaves
        the version before it usable offline.
        """
        if _COMMIT.fullmatch(self.revision or ""):
            yield self
            return
        path = self.cached()
        known = path and path.parents[self.filename.count("/")].name
        try:
            commit = self._metadata().commit_hash
        except Unreachable:
            if not known:
                raise
            commit = known
        yield replace(self, revision=commit)
        if commit != known:
            self._download()

    def fetch(self, sha256: str | None = None) -> Path:
        """Verified against `sha256`, or else on arrival against the hash by which the Hub names a large file."""
        path = self.cached()
        if path is None:
            remote = self._metadata()
            if (remote.size or 0) > MAX_BYTES:
                raise ModelError(f"{self} is {remote.size / 1e9:.1f} GB, past the limit of {MAX_BYTES / 1e9:g} GB.")
            sha256 = sha256 or (remote.etag if _SHA256.fullmatch(remote.etag or "") else None)
            path = self._download()
        with explained(self):
            if not sha256 or checksums.sha256(path) == sha256:
                return path
            # The cache names a blob by the Hub's own hash. An intact one stays: other revisions may share it.
            if path.is_symlink() and path.readlink().name == checksums.sha256(path):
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

    def _metadata(self) -> Any:
        """Unlike a download, which retries for half a minute, this fails at once if the Hub is out of reach."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        with explained(self):
            url = hf_hub_url(self.repo, self.filename, revision=self.revision, repo_type=self.repo_type)
            remote = get_hf_file_metadata(url)
            if not _COMMIT.fullmatch(remote.commit_hash or ""):
                raise ConnectionError("what answered is not a Hub")
            return remote

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        with explained(self):
            return Path(hf_hub_download(self.repo, self.filename, revision=self.revision, repo_type=self.repo_type))


@contextlib.contextmanager
def explained(file: HubFile) -> Iterator[None]:
    """Turn the client's exceptions into sentences."""
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError:
        raise ModelError(
            f"The repository {file.repo!r} is gated. Accept its terms on the Hub, and sign in with `hf auth login` "
            "or HF_TOKEN."
        ) from None
    except errors.RepositoryNotFoundError:
        raise ModelError(
            f"The repository {file.repo!r} was not found on the Hub. Check the name; if it is private, sign in with "
            "`hf auth login` or HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise ModelError(
            f"The repository {file.repo!r} has no revision {file.revision!r}. Name a branch, a tag or a commit."
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise NoSuchFile(f"The repository {file.repo!r} has no file {file.filename!r}. Check its name.") from None
    except errors.OfflineModeIsEnabled:
        raise Unreachable(
            f"{file} is not in the cache, and offline mode is on. Unset HF_HUB_OFFLINE to download it once."
        ) from None
    except (errors.HTTPError, OSError) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise ModelError(f"{file} cannot be cached: {error}. Free some space, or set HF_HOME.") from None
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403):
            raise Unreachable(
                f"The Hub refused access to {file} ({reason(error)}). Check your token, and any proxy or mirror."
            ) from None
        raise Unreachable(
            f"The Hub could not be reached for {file}, or the download was cut short ({reason(error)}). "
            "Check the connection and try again."
        ) from None
    except ValueError as error:
        raise ModelError(f"{file!s:.200} is not a valid Hub address: {reason(error)}.") from None


def reason(error: Exception) -> str:
    """The client's message in one line. An HTTP error's own text is left out: it can hold a signed address."""
    if (response := getattr(error, "response", None)) is not None:
        said = getattr(error, "server_message", None)
        return " ".join(f"HTTP {response.status_code}{f': {said}' if said else ''}".split())[:200]
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
