"""The manual's examples run, its links lead somewhere, and its settings page is current."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(spark, page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    # Spark resolves a relative path against its file system's folder, not against Python's.
    hadoop = spark._jvm.org.apache.hadoop.fs
    disk = hadoop.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    before = disk.getWorkingDirectory()
    disk.setWorkingDirectory(hadoop.Path(tmp_path.as_uri()))
    try:
        names = {"spark": spark}
        for example in examples(page):
            exec(compile(example, page.name, "exec"), names)
    finally:
        disk.setWorkingDirectory(before)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write-settings-page"))
    assert text_of(script["PAGE"]) == script["page"](), "Run scripts/write-settings-page."
