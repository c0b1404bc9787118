import re

import pytest

from cli.service import CATALOG
from docs.generate import FOLDER, PAGES, settings_page
from infra.environment import declared_settings
from tests.compatibility.snapshot import stored_names

ROOT = FOLDER.parent
ALL_PAGES = [ROOT / "README.md", ROOT / "bench" / "README.md", *sorted(FOLDER.rglob("*.md"))]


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
    assert set(FOLDER.rglob("*.md")) <= links[ROOT / "README.md"]


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_heading_and_source_file_that_a_page_names_exists(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text):
        headings = re.findall(r"^#+ (.+)", (page.parent / (file or page.name)).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    paths = re.findall(r"`((?:activities|api|bench|cli|demo|infra|models|tests|workflows)/[a-z_./]+)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


# Names in the manual that belong to other programs, to HTTP routes or to OpenCode's own commands.
OTHERS_VARIABLES = {
    *("HTTPS_PROXY", "FORWARDED_ALLOW_IPS", "OLLAMA_CONTEXT_LENGTH", "OPENCODE_CONFIG"),
    *("POSTGRES_DB", "POSTGRES_PASSWORD", "POSTGRES_USER"),
    *("TAX_RATE", "TEST_IMPL"),  # in examples of code
    *("BENCH_DATABASE_URL", "BENCH_TEMPORAL_ADDRESS", "FUZZ_EXAMPLES", "RECORD_HISTORIES"),
}
OTHERS_COMMANDS = {"newbot", "setprivacy", "init", "deploy", "admin", "metrics", "readyz", "usr"}
MANUAL = "\n".join(page.read_text() for page in ALL_PAGES)


def test_every_setting_that_the_manual_names_exists():
    named = set(re.findall(r"\b[A-Z]+(?:_[A-Z]+)+\b", MANUAL))

    assert len(named) > 50 and named - set(declared_settings()) - OTHERS_VARIABLES == set()


def test_every_chat_command_that_the_manual_names_exists():
    named = set(re.findall(r"(?m)(?:`|^)/([a-z]+)(?=[ `@]|$)", MANUAL))

    assert (
        len(named) > 30 and named - {command.name for command in CATALOG.commands} - OTHERS_COMMANDS == set()
    )


def test_every_terminal_command_and_option_that_the_manual_names_exists():
    known = {name.removeprefix("terminal command: ") for name in stored_names()}
    typed = re.findall(r"(?m)(?:`|^|run |\()(repodesk(?: [a-z][a-z-]*)+)([^`#\n]*)", MANUAL)
    assert len(typed) > 30

    for words, rest in typed:
        words = words.split()
        command = next(each for size in (3, 2, 1) if (each := " ".join(words[:size])) in known)
        is_group = any(each.startswith(f"{command} ") and " --" not in each for each in known)
        assert not is_group or command == " ".join(words), words
        assert {f"{command} {flag}" for flag in re.findall(r" (--[a-z-]+)", rest)} <= known
