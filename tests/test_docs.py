"""Every ```python block of the manual runs, and every link in it leads somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stylehub.core import compositing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if CODE.search(page.read_text())], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    examples = ROOT / "stylehub/examples"
    for file, source in {"me": "river", "painting": "starry-night", "a": "great-wave", "b": "poppies"}.items():
        Image.open(examples / f"{source}.jpg").resize((64, 48)).save(tmp_path / f"{file}.jpg")
    for file, rows in {"sky": (0, 0, 64, 24), "land": (0, 24, 64, 48)}.items():
        mask = Image.new("L", (64, 48))
        mask.paste(255, rows)
        mask.save(tmp_path / f"{file}.png")
    monkeypatch.chdir(tmp_path)
    namespace, calls, finish = {}, [], compositing._Canvas.composite
    monkeypatch.setattr(compositing._Canvas, "composite", lambda *given: calls.append(finish(*given)) or calls[-1])
    for block in CODE.findall(page.read_text()):
        exec(compile(block, name(page), "exec"), namespace)
    assert calls, "The page never calls stylehub."
    assert all(np.ptp(result.rgb) > 0 for result in calls)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
