"""The manual's examples are run, or held against the code."""

import re
from pathlib import Path

import pytest
import typer.main
import yaml

from tailrace.core.inputs import Input
from tailrace.core.settings import Section
from tailrace.kinds import kind_names, load_kind
from tailrace.runtime.config.pipeline import CommonSettings
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.config.settings_file import parse_settings
from tailrace_services.cli import app

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
COMMANDS = typer.main.get_command(app).commands


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_every_example_of_a_settings_file_is_valid(monkeypatch):
    examples = [
        each for text in PAGES.values() for each in blocks(text, "yaml") if re.search("^pipelines:", each, re.M)
    ]
    for variable in re.findall(r"\$\{(\w+)", "".join(examples)):
        monkeypatch.setenv(variable, "https://a-value-from-the-environment")
    for example in examples:
        assert parse_settings(yaml.safe_load(example), ROOT).pipelines
    assert len(examples) > 5


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_links_exist(page):
    for name, rest in re.findall(r"(?:^|`|\| )tailrace ([a-z]+)([^`\n|]*)", PAGES[page], re.MULTILINE):
        known = {flag for each in COMMANDS[name].params for flag in each.opts} | {"--help"}
        # These two make their options only when they are called.
        assert name in ("job", "apply") or set(re.findall(r"(?<![\w-])--[a-z-]+", rest)) <= known, (name, rest)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}, anchor


def test_every_command_is_documented():
    assert [name for name in COMMANDS if f"`tailrace {name}" not in PAGES["docs/cli.md"]] == []


def keys(section):
    for name, field in section.model_fields.items():
        nested = isinstance(field.annotation, type) and issubclass(field.annotation, Section)
        yield from keys(field.annotation) if nested else [field.alias or name]


@pytest.mark.parametrize(
    ("page", "section"),
    [("settings", NodeSettings), ("settings", CommonSettings), ("inputs", Input)]
    + [(kind, load_kind(kind).settings_type) for kind in kind_names("tailrace")],
)
def test_every_setting_is_documented(page, section):
    pages = (page, "inputs", "features", "predict-models", "recommend-lists", "experiments")
    text = "".join(PAGES[f"docs/{name}.md"] for name in pages)
    assert [key for key in keys(section) if not re.search(rf"(?:[`.{{]|, ){key}[`:]", text)] == []
