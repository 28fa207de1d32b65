import doctest
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from oqa.cli import cli

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/commands.md").read_text(encoding="utf-8")


def commands(group=cli, prefix="oqa"):
    for name, command in group.commands.items():
        yield f"{prefix} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")


COMMANDS = dict(commands())


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_an_example_that_parses(name):
    examples = re.findall(rf"(?m)^ +({name}\b.*)", COMMANDS[name].help)
    assert examples
    if not isinstance(COMMANDS[name], click.Group):
        for example in examples:
            COMMANDS[name].make_context(name, shlex.split(example.removeprefix(name)))


@pytest.mark.parametrize("name", COMMANDS)
def test_command_and_its_options_are_in_the_manual(name):
    sections = {text.partition("\n")[0]: text for text in MANUAL.split("\n## ")}
    own = sections[" ".join(name.split()[:2])]
    assert name in own
    for parameter in COMMANDS[name].params:
        if isinstance(parameter, click.Option):
            assert re.search(rf"{parameter.opts[0]}\b(?!-)", own + sections["Shared options"]), parameter.opts[0]


def test_every_public_method_is_in_the_manual():
    import oqa

    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in vars(oqa.KnowledgeBase) if name[0] != "_" and f"kb.{name}" not in page] == []


def expected_pattern(shown):
    """`...` stands for anything, and confidences move with the model."""
    pieces = (
        re.sub(r"(?<=confidence\\ )[01]\\.\d\d", r"[\\d.]+", re.escape(piece.strip())) for piece in shown.split("...")
    )
    return ".*".join(pieces)


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/documents.md"])
def test_console_examples_print_what_they_show(oqa, page):
    shutil.copytree(ROOT / "docs/examples", oqa.folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "docs/examples", oqa.folder / "docs/examples")
    blocks = re.findall(r"(?s)```console\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))
    examples = re.findall(r"(?ms)^\$ oqa (.*?)\n(.*?)(?=^\$ |\Z)", "".join(blocks))
    assert examples
    for command, shown in examples:
        done = oqa(*shlex.split(command, comments=True), status=1 if "Unknown:" in shown else 0)
        assert re.search(expected_pattern(shown), done.stderr + done.stdout, re.DOTALL), f"{command}\n{done.stdout}"


def test_python_examples_print_what_they_show(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```pycon\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"))
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "python.md", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted
    assert not outcome.failed
