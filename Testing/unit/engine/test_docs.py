"""The manual keeps up with the product."""

import re
from pathlib import Path

from docs.reference import pages

ROOT = Path(__file__).resolve().parents[3]


def test_reference_tables_match_the_declarations():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run: python docs/reference.py"


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
