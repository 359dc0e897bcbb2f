"""The manual's pages, and the examples on them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def blocks(page):
    """The language and the text of each block of code."""
    return _FENCED.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))


def commands(language, text):
    """The words after `emdata` on each line of a shell's block, up to any `>`."""
    if language in ("", "sh", "console"):
        for line in re.findall(r"(?m)^(?:\$ )?emdata (.*)", text.replace("\\\n", "")):
            yield shlex.split(line.partition(" > ")[0], comments=True)
