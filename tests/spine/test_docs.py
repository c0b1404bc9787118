import re

import pytest

from docs.generate import FOLDER, PAGES, settings_page

ROOT = FOLDER.parent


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
        for page in [ROOT / "README.md", *FOLDER.glob("*.md")]
    }
    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert set(FOLDER.glob("*.md")) <= links[ROOT / "README.md"]
