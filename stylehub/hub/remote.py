"""Models that live on the Hub: hf:// references, and catalogue entries that are fetched on first use."""

import contextlib
import functools
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from stylehub.errors import ModelError
from stylehub.hub import convert
from stylehub.hub.cards import NotACard
from stylehub.hub.download import HubFile, NoSuchFile
from stylehub.hub.folders import CARD, SAMPLE, WEIGHTS, Model

SCHEME = "hf://"


def parse(reference: str) -> HubFile:
    """The place that a reference names. Its `filename` may be a folder, or empty."""
    from huggingface_hub.utils import parse_hf_uri

    with contextlib.suppress(ValueError):
        found = parse_hf_uri(reference.rstrip("/"))
        # Both become paths in the cache.
        steps = "/".join(filter(None, [found.path_in_repo, found.revision]))
        safe = not steps or ("\\" not in steps and not {"", ".", ".."} & set(steps.split("/")))
        if safe and found.type != "bucket":
            return HubFile(found.id, found.path_in_repo, found.revision, found.type)
    raise ModelError(f"{reference!r:.200} is not a Hub reference. Write hf://owner/repo[@revision][/file].")


def name_of(file: HubFile) -> str:
    """A checkpoint's own name, or its folder's where the file's says nothing."""
    path = PurePosixPath(file.repo, file.filename)
    return path.parent.name if path.name in convert.USUAL_NAMES else path.stem


def fetch(reference: str) -> Model:
    place = parse(reference)
    path = PurePosixPath(place.filename)
    if convert.is_checkpoint(path.name) and path.name != WEIGHTS:
        model = _checkpoint(place)
    else:
        model = _folder(replace(place, filename=str(path.parent)) if path.name in (WEIGHTS, CARD) else place, path.name)
    return replace(model, reference=reference)


def _folder(place: HubFile, named: str) -> Model:
    """A model folder if it has a card. Otherwise the checkpoint that it holds under a usual name."""
    name = PurePosixPath(place.repo, place.filename).name
    usual = [WEIGHTS] if named == WEIGHTS else [*convert.USUAL_NAMES, f"{name}.onnx"]
    # Any of them tells the commit, and one that is cached can do so offline.
    for known in sorted((_inside(place, one) for one in (CARD, *usual)), key=lambda file: not file.cached()):
        with contextlib.suppress(NoSuchFile), known.pinned() as pinned:
            folder = replace(place, revision=pinned.revision)
            with contextlib.suppress(NoSuchFile, NotACard):
                return _carded(folder, name)
            for filename in usual:
                with contextlib.suppress(NoSuchFile):
                    return _checkpoint(_inside(folder, filename))
    raise ModelError(
        f"{_inside(place, '')} has neither a stylehub model card nor a file named {' or '.join(usual)}. "
        "Check the path, or end the reference with the name of a checkpoint."
    )


def _inside(folder: HubFile, filename: str) -> HubFile:
    return replace(folder, filename=str(PurePosixPath(folder.filename, filename)))


def _carded(folder: HubFile, name: str) -> Model:
    model = open_folder(_inside(folder, CARD).fetch().parent, name)
    if model.card.source is None:
        weights = _inside(folder, WEIGHTS)
        if not weights.cached():
            with contextlib.suppress(NoSuchFile):
                _inside(folder, SAMPLE).fetch()
        try:
            weights.fetch(model.card.sha256)
        except NoSuchFile as error:
            raise ModelError(f"The model {folder.repo!r} is incomplete. {error}") from None
    return model.fetch()


def _checkpoint(file: HubFile) -> Model:
    with file.pinned() as pinned:
        return convert.converted([pinned.fetch()], name_of(file))


def open_folder(folder: Path, name: str | None = None) -> Model:
    model = Model.open(folder)
    return (OnDemand if model.card.source else Model)(name or model.name, model.card, model.folder, model.reference)


@dataclass(frozen=True, repr=False)
class OnDemand(Model):
    """A card at hand whose weights are on the Hub: at the card's own source, or in a `mirror` of its folder."""

    mirror: str = ""

    bundled = False

    @property
    def ready(self) -> bool:
        return self.remote_weights.cached() is not None

    @property
    def size(self) -> int:
        return round(self.card.source.megabytes * 1e6) if self.card.source else super().size

    @property
    def status(self) -> str:
        return "fetched on first use" + ("" if self.card.tested else "; not run by this project")

    @property
    def remote_weights(self) -> HubFile:
        source = self.card.source
        return HubFile(source.repo, source.file, source.revision) if source else parse(f"{self.mirror}/{WEIGHTS}")

    def fetch(self) -> Model:
        if not _fetched(self).ready:  # the cache has been emptied since
            _fetched.cache_clear()
        return replace(_fetched(self), name=self.name, reference=self.reference)


@functools.lru_cache(64)
def _fetched(model: OnDemand) -> Model:
    """Once a process, so that a catalogue model costs no request a picture."""
    source = model.card.source
    if source is None:
        local = fetch(model.mirror)
    else:
        local = convert.converted([model.remote_weights.fetch(source.sha256)], model.name)
        if local.card.architecture["name"] != model.card.architecture.get("name"):
            raise ModelError(f"{model.remote_weights} is not the network that the card of {model.name!r} describes.")
        found = {"architecture": local.card.architecture, "sha256": local.card.sha256, "source": None}
        local = replace(local, card=model.card.model_copy(update=found))
    if local.method != model.method:
        raise ModelError(f"{model.mirror} is a {local.method} model, but {model.name!r} should be {model.method}.")
    return local
