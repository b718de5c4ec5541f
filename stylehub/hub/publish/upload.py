"""One commit to a Hub repository, planned in full before anything is sent."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stylehub.errors import ModelError
from stylehub.hub.download import reason
from stylehub.hub.folders import CARD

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
        for name in self.files:
            if _TOKEN.search(self._content(name)):
                raise ModelError(f"{name} holds a Hub access token, so nothing was uploaded. Take it out.")

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(self._content(name)) for name in self.files}

    def send(self, private: bool = False) -> str:
        """Create the repository if need be, commit, and return its address."""
        from huggingface_hub import HfApi, errors, get_session
        from huggingface_hub.utils import hf_raise_for_status

        api = HfApi()
        kind: dict[str, Any] = {"repo_id": self.repo, "repo_type": self.repo_type}
        try:
            # First, or a card that the Hub refuses would leave an empty repository.
            # Not `ModelCard.validate`, which in some versions sends the card to huggingface.co whatever the endpoint.
            card = {"content": self._content(CARD).decode("utf-8-sig"), "repoType": self.repo_type}
            hf_raise_for_status(get_session().post(f"{api.endpoint}/api/validate-yaml", json=card))
            # An existing one is left as it is, so its settings follow: all before the files, which may be private.
            api.create_repo(
                **kind, private=private or None, exist_ok=True, space_sdk=self.sdk, space_hardware=self.hardware
            )
            if private:
                api.update_repo_settings(**kind, private=True)
            if self.hardware:
                api.request_space_hardware(self.repo, self.hardware)
            for key, value in self.variables.items():
                api.add_space_variable(self.repo, key, value)
            with tempfile.TemporaryDirectory() as staged:
                for name in self.files:
                    Path(staged, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(staged, name).write_bytes(self._content(name))
                message = "Upload with stylehub"
                api.upload_folder(**kind, folder_path=staged, delete_patterns=list(self.owned), commit_message=message)
        except errors.OfflineModeIsEnabled:
            raise ModelError("Nothing can be uploaded while offline mode is on. Unset HF_HUB_OFFLINE.") from None
        except (errors.HTTPError, OSError, ValueError, RuntimeError) as error:
            raise ModelError(f"{self.repo} was not uploaded ({reason(error)}). {self._cure(error)}") from None
        return f"{api.endpoint}/{'spaces/' if self.repo_type == 'space' else ''}{self.repo}"

    def _content(self, name: str) -> bytes:
        return found if isinstance(found := self.files[name], bytes) else found.read_bytes()

    def _cure(self, error: Exception) -> str:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            owner = self.repo.partition("/")[0]
            return f"Sign in with `hf auth login` or HF_TOKEN, with a token that may write to {owner!r}."
        if status == 402 and self.sdk:
            return (
                "A Gradio Space needs a paid plan, except that an established free account may have two on ZeroGPU "
                "(hardware: zero-a10g in space.yaml)."
            )
        if status == 402:
            return "The account's plan does not cover it. Free some storage, or change the plan."
        if status == 400 or isinstance(error, ValueError):
            return "Correct that and run the command again."
        return "Check the connection and run the command again."
