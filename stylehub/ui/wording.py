"""The page's words for parameters and for what went wrong."""

import logging
import re

from stylehub import methods
from stylehub.errors import ParameterError, ResourceError, StyleHubError
from stylehub.ui.inputs import Hint

_LABELS = {
    "portrait": "Keep faces",
    "preserve_color": "Keep the photo's colours",
    "size": "Result size",
    "style_scale": "Style zoom",
    "toning": "Colour, or black and white",
    "tv_weight": "TV weight",
}
_PARAMETER = re.compile(r"\b[a-z]+(?:_[a-z]+)+\b|(?:(?<=Use a )|(?<=_size or ))size\b")
_METHOD = re.compile(r"(?<!\.)\b(?:wct|gatys|mrf|analogies)\b")


def label(parameter: str) -> str:
    return _LABELS.get(parameter, parameter.replace("_", " ").capitalize())


def notice(error: BaseException) -> dict[str, str | bool]:
    """For `visit.say`."""
    if not isinstance(error, StyleHubError):
        logging.getLogger(__name__).error("A job failed.", exc_info=error)
        return {"text": "That failed on the server, whose log says why.", "error": True}
    text = str(error)
    if isinstance(error, ParameterError | ResourceError):  # the others quote file names, which must stay as they are
        text = _PARAMETER.sub(lambda found: f"“{label(found[0])}”", text)
        text = _METHOD.sub(lambda found: methods.get(found[0]).title, text)
    return {"text": text, "error": not isinstance(error, Hint)}
