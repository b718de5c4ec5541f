"""Regions that follow the scene from frame to frame, without flicker."""

from collections.abc import Collection

from stylehub.imaging.picture import Picture, Pixels, resize, size_of
from stylehub.regions import Name, named
from stylehub.regions.finding import Odds
from stylehub.video import flow

_FLOW_SIDE = 384
_MEMORY = 0.75  # the share of the odds that is carried over, where the flow fits


class Tracker:
    def __init__(self, names: Collection[Name], device: str | None) -> None:
        self._names, self._device = names, device
        self._last: tuple[Pixels, Odds] | None = None

    def __call__(self, frame: Picture) -> Odds:
        frame = frame.filled()
        scene, odds = flow.scene_of(frame.rgb, _FLOW_SIDE), named.see(frame, self._names, self._device)
        if self._last:
            (earlier, before), size = self._last, size_of(odds["person"])
            step = flow.between(scene, earlier)
            kept, step = resize(_MEMORY * flow.fits(scene, earlier, step), size), flow.enlarged(step, size)
            odds = {name: now + kept * (flow.warp(before[name], step) - now) for name, now in odds.items()}
        self._last = scene, odds
        return odds
