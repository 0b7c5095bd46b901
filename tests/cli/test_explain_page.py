"""Opens the page of `vitrail explain --html` in a browser."""

import re
import shutil
import subprocess

import pytest
from vitrail_cli import report, vitrail

needs_browser = pytest.mark.skipif(shutil.which("chromium") is None, reason="Chromium is not installed")


def rendered(page):
    """The page's elements once its script has run, which it must do without a word on the console."""
    flags = ["--headless", "--no-sandbox", "--enable-logging=stderr", "--dump-dom"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *flags, *offline, f"--user-data-dir={page.parent / 'browser'}", page.as_uri()]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert "CONSOLE" not in result.stderr
    return re.sub(r"<(script|style)\b.*?</\1>", "", result.stdout, flags=re.DOTALL)


@needs_browser
def test_a_training_step_appears_in_every_view(tmp_path):
    page = tmp_path / "page.html"
    text = report("explain", "--layers", 1, "--html", page)["text"]
    elements = rendered(page)
    assert elements.count('role="option"') == int(re.search(r"(\d+) launches", text)[1])
    for part in ['<rect class="task product', '<circle class="kernel product', "<h2>Step ", "h.0.mlp.c_fc"]:
        assert part in elements
    assert not re.search("NaN|undefined|Infinity", elements)


def test_a_missing_folder_is_named(tmp_path):
    page = tmp_path / "missing" / "page.html"
    assert str(page.parent) in vitrail("explain", "--layers", 1, "--html", page, status=1).stderr
