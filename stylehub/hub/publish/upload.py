"""One commit to a Hub repository, planned in full before anything is sent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from stylehub.errors import ModelError
from stylehub.hub.download import reason

_TOKEN = re.compile(rb"\bhf_[A-Za-z0-9]{34}")


@dataclass(frozen=True)
class Upload:
    repo: str
    files: Mapping[str, Path | bytes]  # by path in the repository; nothing else is ever sent
    owned: tuple[str, ...]  # patterns of remote files that are deleted unless they are among `files`
    note: str = ""  # what a user should know before sending
    repo_type: str = "model"
    sdk: str | None = None
    hardware: Any = None
    variables: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        from huggingface_hub.utils import validate_repo_id

        try:
            validate_repo_id(self.repo)
            valid = "/" in self.repo
        except ValueError:
            valid = False
        if not valid:
            raise ModelError(
                f"{self.repo!r:.100} cannot name a repository. Write OWNER/NAME in letters, digits and -_."
            )
        for name, content in self.files.items():
            if _TOKEN.search(content if isinstance(content, bytes) else content.read_bytes()):
                raise ModelError(f"{name} holds a Hub access token, so nothing was uploaded. Take it out.")

    @property
    def sizes(self) -> dict[str, int]:
        return {
            name: len(data) if isinstance(data, bytes) else data.stat().st_size for name, data in self.files.items()
        }

    def send(self, private: bool = False) -> str:
        """Create the repository if need be, commit, and return its address."""
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors

        api = HfApi()
        kind: dict[str, Any] = {"repo_id": self.repo, "repo_type": self.repo_type}
        try:
            operations: list[Any] = [CommitOperationAdd(name, content) for name, content in self.files.items()]
            if not self._create(api, private):
                # Before the commit, so that files meant to be private are never public.
                if private:
                    api.update_repo_settings(**kind, private=True)
                operations += [CommitOperationDelete(name) for name in api.list_repo_files(**kind) if self._stale(name)]
                if self.hardware:
                    api.request_space_hardware(self.repo, self.hardware)
                for key, value in self.variables.items():
                    api.add_space_variable(self.repo, key, value)
            api.create_commit(**kind, operations=operations, commit_message="Upload with stylehub")
        except errors.OfflineModeIsEnabled:
            raise ModelError("Nothing can be uploaded while offline mode is on. Unset HF_HUB_OFFLINE.") from None
        except (errors.HTTPError, OSError, ValueError, RuntimeError) as error:
            raise ModelError(f"{self.repo} was not uploaded ({reason(error)}). {_cure(error, self.repo)}") from None
        return f"{api.endpoint}/{'spaces/' if self.repo_type == 'space' else ''}{self.repo}"

    def _create(self, api: Any, private: bool) -> bool:
        """False if the repository was there already."""
        from huggingface_hub.errors import HfHubHTTPError

        variables = [{"key": key, "value": value} for key, value in self.variables.items()] or None
        space = {"space_sdk": self.sdk, "space_hardware": self.hardware, "space_variables": variables}
        try:
            api.create_repo(self.repo, repo_type=self.repo_type, private=private or None, **space)
        except HfHubHTTPError as error:
            # A token may be allowed to write to a repository that it could not have created.
            if error.response.status_code != 409 and not api.repo_exists(self.repo, repo_type=self.repo_type):
                raise
            return False
        return True

    def _stale(self, name: str) -> bool:
        return name not in self.files and any(fnmatchcase(name, pattern) for pattern in self.owned)


def _cure(error: Exception, repo: str) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"Sign in with `hf auth login` or HF_TOKEN, with a token that may write to {repo.partition('/')[0]!r}."
    if status == 402:
        return "The account's plan does not cover it. Choose other hardware in space.yaml, or change the plan."
    if status == 400 or isinstance(error, ValueError):
        return "Correct that and run the command again."
    return "Check the connection and run the command again."
