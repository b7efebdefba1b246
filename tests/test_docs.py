"""Runs the code in the README and the docs, and follows their links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
GUIDES = sorted((ROOT / "docs").glob("*.md"))


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def run(blocks, folder, **environment):
    script = folder / "example.py"
    script.write_text("\n".join(blocks))
    result = subprocess.run(
        [sys.executable, script], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_readmes_first_example(tmp_path):
    assert run(blocks_of(README)[:1], tmp_path) == "Order(id=7, unit_price=Decimal('9.99'))\n"


def test_the_readme_calls_java(tmp_path, java_provider, java_server):
    addresses = {"127.0.0.1:12200": java_provider.address(), "127.0.0.1:12201": java_server.address()}
    blocks = [
        re.sub("|".join(addresses), lambda match: addresses[match[0]], each) for each in blocks_of(README)
    ]
    assert run(blocks, tmp_path).endswith("3\nhello\n")


@pytest.mark.parametrize("page", [page for page in GUIDES if blocks_of(page)], ids=lambda page: page.name)
def test_a_guides_examples(page, tmp_path, request):
    needs_java = "JAVA_PROVIDER" in page.read_text()
    environment = {"JAVA_PROVIDER": request.getfixturevalue("java_provider").address()} if needs_java else {}
    run(blocks_of(page), tmp_path, **environment)


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *GUIDES], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_demo():
    output = subprocess.check_output([sys.executable, ROOT / "examples/demo.py"], text=True)
    assert re.fullmatch(r".* says: Hello, world!\n[\d,]+ calls a second, .*\n", output)
