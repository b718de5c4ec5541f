"""One file a tab, or a part of one. A tab has a `TITLE` and a `build(form)`. Its keys start with its file's name."""

from stylehub.ui.tabs import colour, compare, draw, models, paint, regions, video

TABS = (paint, colour, regions, compare, draw, video, models)
