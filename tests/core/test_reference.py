import runpy
from pathlib import Path


def test_the_reference_tables_are_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["current_page"](), "Run: python docs/reference.py"
