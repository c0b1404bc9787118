import re

import pytest

from docs.generate import FOLDER, PAGES, settings_page

ROOT = FOLDER.parent
ALL_PAGES = [ROOT / "README.md", *sorted(FOLDER.glob("*.md"))]


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_a_reference_page_says_what_the_code_declares(file):
    assert file.read_text() == PAGES[file](), "run: uv run python -m docs.generate"


def test_the_example_settings_all_exist():
    names = re.findall(r"^(?:# )?([A-Z_]+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)
    assert names
    assert [name for name in names if f"`{name}`" not in settings_page()] == []


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    links = {
        page: {
            (page.parent / to).resolve() for to in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
        }
        for page in ALL_PAGES
    }
    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert set(FOLDER.glob("*.md")) <= links[ROOT / "README.md"]


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_every_heading_and_source_file_that_a_page_names_exists(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text):
        headings = re.findall(r"^#+ (.+)", (page.parent / (file or page.name)).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    paths = re.findall(r"`((?:activities|api|bench|cli|demo|infra|models|tests|workflows)/[a-z_./]+)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []
