"""The example, and what gets imported."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "tracing.py"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=60)


def test_the_examples_three_hops_form_one_tree():
    ended = python(EXAMPLE)
    assert (ended.returncode, ended.stderr) == (0, "")
    result, *lines = ended.stdout.splitlines()
    assert result == "ordered"
    assert [line[:44].rstrip() for line in lines] == [
        "client shop.Storefront:1.0/buy",
        "  server shop.Storefront:1.0/buy",
        "    client shop.Orders:1.0/place",
        "      server shop.Orders:1.0/place",
        "        client shop.Stock:1.0/count",
        "          server shop.Stock:1.0/count",
        "            internal query the database",
    ]
    assert len({line.split()[-1] for line in lines}) == 1


def test_importing_bolt_loads_no_adapter():
    loaded = python("-c", "import sys, bolt; print(*sys.modules)").stdout.split()
    assert "bolt" in loaded
    assert not {"bolt.observe", "opentelemetry", "prometheus_client"} & set(loaded)


@pytest.mark.parametrize(
    ("extra", "library"), [("opentelemetry", "opentelemetry"), ("prometheus", "prometheus_client")]
)
def test_a_missing_extra_says_how_to_install_it(extra, library):
    ended = python("-c", f"import sys; sys.modules[{library!r}] = None; import bolt.observe.{extra}")
    assert f"pip install 'bolt-rpc[{extra}]'" in ended.stderr.splitlines()[-1]
