"""How to call this server from a program."""

from html import escape

from stylehub import methods
from stylehub.core.params import Common, Options
from stylehub.server.endpoint import ARGUMENTS
from stylehub.server.requests import open_specs
from stylehub.ui.form import Form
from stylehub.ui.inputs import example
from stylehub.ui.markup import definitions, heading, scripted, snippet

TITLE = "API"
# api.js puts the page's own address in place of SERVER.
_SNIPPET = """from urllib.request import urlretrieve

from gradio_client import Client, handle_file

server = "SERVER"
photo, _ = urlretrieve(server + "{photo}")  # or the path of your own
painting, _ = urlretrieve(server + "{painting}")

client = Client(server)
print(client.predict(content=handle_file(photo), style=handle_file(painting), api_name="/stylize"))
"""
_WITH_MODEL = (
    'print(client.predict(content=handle_file(photo), model={!r}, params={{"strength": 0.8}}, api_name="/stylize"))\n'
)


def build(form: Form) -> None:
    ready = [model.name for model in form.service.models_of("style", "collection") if model.card.tested]
    code = _SNIPPET.format(photo=example("castle.jpg")["url"], painting=example("starry-night.jpg")["url"])
    parts = [
        "<p><code>/stylize</code> gives the path of a PNG. First, <code>pip install gradio_client</code>.</p>",
        snippet(code + "".join(map(_WITH_MODEL.format, ready[:1]))),
        heading("Arguments"),
        definitions(ARGUMENTS),
        heading("In params, for every method"),
        _parameters(Common),
    ]
    for method in (method for method in methods.ranked() if method.takes == "picture"):
        summary = f"<summary>In params, for <code>{method.name}</code> ({escape(method.title)})</summary>"
        parts.append(f"<details>{summary}{_parameters(method.options)}</details>")
    scripted("api.js", "".join(parts), elem_id="api")


def _parameters(options: type[Options]) -> str:
    rows = {}
    for spec in open_specs(options):
        span = f"From {spec.low:g} to {spec.high:.10g}." if spec.low is not None and spec.high else ""
        choices = f"Of: {', '.join(map(repr, spec.choices))}." if spec.choices else ""
        default = "" if spec.default is None else f"Default: {spec.default!r}."
        rows[spec.name] = " ".join(filter(None, [f"{spec.help}.", span, choices, default]))
    return definitions(rows)
