import re
import subprocess
import sys

import pytest

from digitstream.options import FileOptions
from tests.conftest import ROOT
from tests.support import PIN, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        code
        for page in PAGES
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.split()[1])
def test_python_examples_run(server, code):
    subprocess.run(
        [sys.executable, "-c", code.replace("127.0.0.1:2700", server.address)], cwd=ROOT, check=True
    )


def test_curl_examples_run(server):
    commands = [
        line for code in blocks("sh") for line in code.splitlines() if line.startswith("curl")
    ]
    assert commands
    assert program("curl")
    for command in commands:
        output = subprocess.check_output(
            command.replace("127.0.0.1:2700", server.address), shell=True, cwd=ROOT
        )
        assert f'"digits":"{PIN}"' in output.decode()


def test_grammar_examples_compile(recognizer):
    table = (ROOT / "docs/grammars.md").read_text().split("\n## ")[0]
    examples = [*blocks("jsgf"), *re.findall(r"^\| `(.*?)` \|", table, re.M)]
    assert len(examples) > 8
    for text in examples:
        assert recognizer.compile(FileOptions(grammar=text.replace("\\|", "|"))).words


def test_every_option_is_documented():
    page = (ROOT / "docs/protocol.md").read_text()
    assert [name for name in FileOptions.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
