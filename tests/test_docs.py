"""The manual's links lead somewhere, its commands parse, and its TOML is valid."""

import ast
import re
import tomllib
from urllib.parse import unquote

import pytest
import typer

from emdata.catalog import load_catalog
from emdata.cli import app
from emdata.ingest import layout
from emdata.recipes.tasks import tasks_of
from tests.manual import PAGES, ROOT, blocks, commands, prose

COMMANDS = typer.main.get_command(app).commands
FLAGS = {
    name: {"--help", *(flag for p in command.params for flag in p.opts + p.secondary_opts)}
    for name, command in COMMANDS.items()
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def links(page):
    """Each relative link's file and anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in target:
            file, _, anchor = unquote(target).partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_every_page_and_picture_is_reached_from_the_readme():
    reached = {ROOT / "README.md"}
    for _ in range(3):
        reached |= {file for page in reached & set(PAGES) for file, _ in links(page)}
    assert not {*PAGES, *(ROOT / "docs" / "images").iterdir()} - reached


@each_page
def test_commands_parse(page):
    for language, text in blocks(page):
        for name, *words in commands(language, text):
            if "[REF]" not in words:  # a synopsis
                COMMANDS[name].make_context(name, words)


@each_page
def test_commands_and_flags_that_are_named_exist(page):
    for span in re.findall(r"`([^`]+)`", prose(page)):
        flags = set(re.findall(r"(?<![\w-])--[a-z][a-z\d-]*", span))
        if command := re.match(r"emdata ([a-z]+)", span):
            assert flags <= FLAGS[command[1]], span
        elif span.startswith("--"):
            assert flags <= {"--version", "--bfloat16"}.union(*FLAGS.values()), span


def test_the_page_of_commands_names_them_all():
    named = re.findall(r"`([a-z]+)[` ]", prose(ROOT / "docs" / "commands.md"))
    assert set(COMMANDS) <= set(named)


@each_page
def test_python_parses_and_toml_is_valid(page, tmp_path):
    for language, text in blocks(page):
        if language == "python":
            ast.parse(text)
        elif language == "toml" and "project" not in tomllib.loads(text):
            (path := tmp_path / "example.toml").write_text(text, encoding="utf-8")
            if page.stem == "layout":
                layout.load(path)
            else:
                assert tasks_of(load_catalog(path), tmp_path, "example")


@each_page
def test_scripts_that_are_named_exist(page):
    named = re.findall(r"\b(?:scripts|tests)/[\w/]+(?:\.py)?", page.read_text(encoding="utf-8"))
    assert not [path for path in named if not (ROOT / path).exists()]
