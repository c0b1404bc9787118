from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infra.opencode.folders import Folders, folder_name, project_name
from models.failures import Problem


@pytest.fixture
def folders(tmp_path):
    home = tmp_path.resolve() / "home"
    for name in ("code/my app", ".ssh/keys", "data/repodesk/run", "backup/.ssh", "../outside"):
        (home / name).mkdir(parents=True)
    return Folders(home / "oc-bot", True, (home,), home, home / "data" / "repodesk")


@pytest.mark.parametrize("typed", ["my-app", "My App", '  "my app" ', "“My  App”", "my-app/", "my app!\r\n"])
def test_a_name_as_people_type_it_gives_the_same_folder(folders, typed):
    folder = folders.for_project(project_name(typed))
    assert folder == folders.base / "my-app"
    assert folder.is_dir()


@pytest.mark.parametrize("typed", ["", "..", "../up", "/etc", "a/b", "a\\b", ".ssh", "~", "!!!", "x" * 61])
def test_a_name_that_is_not_a_plain_name_is_refused(typed):
    with pytest.raises(Problem, match="name"):
        project_name(typed)


@given(st.text())
def test_no_title_becomes_a_path_or_a_hidden_folder(title):
    name = folder_name(title)
    assert not {"/", "\\", "\0"} & set(name)
    assert not name.startswith((".", "-"))
    assert len(name.encode()) <= 255


def test_a_name_in_another_script_is_kept():
    assert [project_name(name) for name in ("Проект", "项目", "हिन्दी")] == ["проект", "项目", "हिन्दी"]


def test_a_symlink_cannot_lead_a_name_out_of_the_projects_folder(folders):
    folders.base.mkdir()
    (folders.base / "door").symlink_to(folders.user_home / "code")
    with pytest.raises(Problem, match="leads out"):
        folders.for_project("door")


def test_a_missing_folder_is_not_made_when_that_is_turned_off(folders):
    with pytest.raises(Problem, match="AUTO_CREATE_PROJECT_DIRS"):
        replace(folders, create=False).for_project("new")
    assert not folders.base.exists()


@pytest.mark.parametrize(
    "typed", ["~/code/my app", ' "~/code/my app/" ', "../code/my app", "{}/code//my app"]
)
def test_a_path_as_people_type_it_links_the_same_folder(folders, typed):
    assert folders.for_link(typed.format(folders.user_home)) == folders.user_home / "code" / "my app"


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("~/../outside", "outside"),
        ("~/../absent", "outside"),
        ("~/door", "outside"),
        ("~", "own data"),
        ("~/data", "own data"),
        ("~/data/repodesk/run", "own data"),
        ("~/.ssh", "SSH keys"),
        ("~/.ssh/keys", "SSH keys"),
        ("~/backup", "SSH keys"),
        ("~/code/absent", "not a folder"),
        ("~/" + "x" * 300, "not a folder"),
        ("a\0b", "Give the path"),
        ("", "Give the path"),
    ],
)
def test_a_link_is_refused_with_its_reason(folders, typed, reason):
    (folders.user_home / "door").symlink_to(folders.user_home.parent / "outside")
    with pytest.raises(Problem, match=reason):
        folders.for_link(typed)
