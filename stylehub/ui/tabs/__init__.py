"""One file a tab. Each has a `TITLE` and a `build(service)`."""

from stylehub.ui.tabs import analogy, collections, colour, compare, draw, gallery, models, painting, regions, video

TABS = (painting, regions, gallery, collections, draw, colour, analogy, video, compare, models)
