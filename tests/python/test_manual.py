"""Runs the examples in the manual's recipes, and in its page for people who come from other tools."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
SECTIONS = (DOCS / "recipes.md").read_text(encoding="utf-8").split("\n## ")[1:]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.splitlines()[0])
def test_a_recipe_prints_what_it_shows(shell, section):
    examples = re.findall(r"```sql\n(.*?)```\n(?:```\n(.*?)```)?", section, re.DOTALL)
    script, shown = map("".join, zip(*examples, strict=True))
    assert shown
    assert shell(stdin=script) == (0, shown, "")


def test_the_comparisons_with_other_tools_hold():
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "coming-from.md").read_text(encoding="utf-8"), re.DOTALL)
    assert all("assert " in example for example in examples[1:])
    exec("".join(examples), {})
