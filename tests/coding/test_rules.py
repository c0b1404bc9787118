import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.coding.detection import TELLING_FILES, Commands, propose_commands
from models.coding.patch import Change, PatchLimits, concerns, diffstat, is_protected


@pytest.mark.parametrize(
    ("path", "pattern", "protected"),
    [
        (".github/workflows/ci.yml", "", True),
        (".GitHub/Workflows/ci.yml", "", True),
        ("docs/CODEOWNERS", "", True),
        (".github/ISSUE_TEMPLATE/bug.md", "", False),
        ("deploy/prod/main.tf", " Deploy/ ", True),
        ("deploy/prod/main.tf", "./deploy/**", True),
        ("src/deploy/a.py", "/deploy", False),
        ("src/deploy/a.py", "/deploy/**", False),
        ("deployment.md", "deploy", False),
        ("a/b/key.pem", "*.pem", True),
        ("key.pem", "**/*.pem", True),
        ("db/1.sql", "db/**/*.sql", True),
    ],
)
def test_protected_paths(path, pattern, protected):
    assert is_protected(path, [pattern]) is protected


def test_a_patch_at_its_limits_needs_no_approval_and_one_past_them_says_why():
    limits = PatchLimits(files=2, lines=10, binary_bytes=5)
    changes = [Change(path="a", added=6, removed=4), Change(path="b", binary_bytes=5)]
    assert concerns(changes, [], limits) == []
    assert diffstat(changes) == "2 files changed, +6 −4"
    assert concerns([*changes, Change(path="c", added=1, link=True)], ["a"], limits) == [
        "It changes protected paths: a.",
        "It adds or changes links or submodules: c.",
        "It changes 3 files; the limit is 2.",
        "It changes 11 lines; the limit is 10.",
    ]


@pytest.mark.parametrize(
    ("files", "setup", "checks"),
    [
        ({"README.md": ""}, [], []),
        ({"tests/test_a.py": ""}, [], ["python3 -m unittest discover -s tests"]),
        (
            {"uv.lock": "", "pyproject.toml": "[tool.ruff]", "a_test.py": ""},
            ["uv sync --frozen --all-extras"],
            ["uv run --no-sync ruff check", "uv run --no-sync python -m pytest"],
        ),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntest = []", "test_a.py": ""},
            ["python3 -m venv ~/venv", "~/venv/bin/pip install -e '.[test]' pytest"],
            ["~/venv/bin/python -m pytest"],
        ),
        (
            {"package.json": json.dumps({"scripts": {"test": "x", "lint": "y"}}), "package-lock.json": ""},
            ["npm ci"],
            ["npm run lint", "npm run test"],
        ),
        ({"go.mod": "", "Makefile": "test:"}, ["go mod download"], ["go vet ./...", "go test ./..."]),
        ({"Makefile": "check := 1\r\ntest: all\r\n", "package.json": "[broken"}, [], ["make test"]),
    ],
)
def test_commands_are_proposed_from_a_repositorys_files(files, setup, checks):
    assert propose_commands(files, files) == Commands(setup=setup, checks=checks)


@given(
    st.dictionaries(st.sampled_from(TELLING_FILES), st.text() | st.sampled_from(["[]", "project = 1", "1"]))
)
def test_no_text_of_a_repository_reaches_a_proposed_command(texts):
    texts = {"package.json": '{"scripts": {"test": "planted", "planted": "x"}}'} | texts
    commands = propose_commands([*texts, "planted/test_planted.py"], texts)
    assert "planted" not in str(commands)
