"""The guides' configs, commands and Python, whose output must be what the pages show."""

import doctest
import math
import os
import re
import subprocess

import pytest
from driving import ENVIRONMENT, PROGRAM, ROOT

PAGES = [*sorted((ROOT / "docs/guides").glob("*.md")), ROOT / "docs/python.md"]
NUMBER = r"(\d[\d,]*\d(?:\.\d+)?(?= )|\d+(?:\.\d+)?)"


def blocks(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.S)


def shell(command, folder):
    environment = {**ENVIRONMENT, "PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def assert_alike(found, shown):
    """The last digits, and so the length of a search, may differ between processors."""
    found_parts, shown_parts = (re.split(NUMBER, re.sub(r"[\d,]+ evaluations", "", text)) for text in (found, shown))
    assert found_parts[::2] == shown_parts[::2], found
    for one, other in zip(found_parts[1::2], shown_parts[1::2], strict=True):
        assert math.isclose(float(one.replace(",", "")), float(other.replace(",", "")), rel_tol=1e-6), found


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "inputs").symlink_to(ROOT / "inputs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_examples_print(page, folder):
    sessions = ""
    for language, text in blocks(page.read_text()):
        if language == "yaml":
            (folder / text.splitlines()[0].removeprefix("# ")).write_text(text)
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
                assert_alike(shell(command, folder), shown)
        sessions += text + "\n" if language == "pycon" else ""
    examples = doctest.DocTestParser().get_doctest(sessions, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted > 0 and failed == 0


def test_the_readmes_python(folder):
    names = {}
    exec(next(text for language, text in blocks((ROOT / "README.md").read_text()) if language == "python"), names)
    assert set(names["labels"]) == set(range(10)) and names["graph"].shape == (len(names["labels"]),) * 2


def test_every_link_leads_to_a_file_and_its_heading():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target, heading in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if heading else []
            assert not heading or heading in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
