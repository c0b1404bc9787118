from datetime import UTC, datetime

import pytest

from demo.github.server import GitHubStandIn
from infra.sandbox.folder import WorkFolder, remove
from infra.sandbox.jobs import Limits
from infra.sandbox.origin import Author
from infra.sandbox.sandbox import Sandbox
from infra.source.git import git
from models.coding.patch import Change
from models.failures import Problem
from models.source import Remote

FILES = {"a.txt": "one\ntwo\n", "gone.txt": "bye\n", "crlf.txt": "x\r\n", ".gitignore": "*.log\n"}


@pytest.fixture
async def folder(tmp_path):
    async with GitHubStandIn() as github:
        folder = WorkFolder(tmp_path / "task", Sandbox(), Limits())
        folder.repo = github.add_repository("acme/shop", FILES)
        folder.remote = Remote(clone_url=folder.repo.clone_url, token=github.token, default_branch="main")
        await folder.start_over()
        folder.base = await folder.origin.fetch(folder.remote, folder.repo.head)
        await folder.reset(folder.base)
        yield folder


async def changes(folder):
    tree = await folder.origin.tree_with(folder.base, await folder.take_patch(folder.base))
    return await folder.origin.changes(folder.base, tree)


async def test_every_kind_of_change_survives_the_patch(folder):
    assert await folder.take_patch(folder.base) == b""
    done = await folder.run(
        r"""git status --short; git log --format=%s
        echo three >> a.txt; rm gone.txt; printf 'y\r\n' >> crlf.txt; printf '\0\1' > 'ü b.bin'
        ln -s /etc/passwd link; echo x > ignored.log; printf 'caf\xe9' > latin.txt"""
    )
    assert done.text == "Start the project"
    assert await changes(folder) == [
        Change(path="a.txt", added=1),
        Change(path="crlf.txt", added=1),
        Change(path="gone.txt", removed=1),
        Change(path="latin.txt", added=1),
        Change(path="link", added=1, link=True),
        Change(path="ü b.bin", binary_bytes=2),
    ]
    tree = await folder.origin.tree_with(folder.base, await folder.take_patch(folder.base))
    commit = (folder.base, tree, "Change", Author("RepoDesk", "bot@example.test"), datetime.now(UTC))
    sha = await folder.origin.commit(*commit)
    assert sha == await folder.origin.commit(*commit)
    assert (await git("show", f"{sha}:crlf.txt", git_dir=folder.origin.path)).stdout == b"x\r\ny\r\n"


async def test_the_work_folders_git_cannot_hide_a_change_or_run_anything(folder):
    await folder.run(
        """echo three >> a.txt; git update-index --assume-unchanged a.txt
        echo new.txt >> .git/info/exclude; echo new > new.txt; echo '* filter=x' > .git/info/attributes
        git config core.fsmonitor 'touch /work/ran'; git config --global filter.x.clean 'touch /work/ran'
        echo '[core]' >> /origin/config"""
    )
    assert [change.path for change in await changes(folder)] == ["a.txt", "new.txt"]
    assert (folder.origin.path / "config").read_text().count("[core]") == 1


async def test_what_set_up_and_checks_leave_behind_is_in_no_patch(folder):
    await folder.run("mkdir 'de[p]s' empty; echo x > 'de[p]s/lib'; echo changed > a.txt")
    await folder.ignore_new_files()
    await folder.reset(folder.base)
    await folder.run("mkdir -p empty; echo new > empty/new.txt")
    patch = await folder.take_patch(folder.base)
    await folder.run("echo x > coverage.xml; rm a.txt")
    await folder.reset(folder.base, patch)
    assert [change.path for change in await changes(folder)] == ["empty/new.txt"]
    assert (await folder.run("cat de*/lib")).text == "x"


async def test_a_patch_moves_onto_newer_commits_or_says_where_it_conflicts(folder):
    await folder.run("echo three >> a.txt")
    patch = await folder.take_patch(folder.base)
    newer = await folder.origin.fetch(folder.remote, folder.repo.commit({"a.txt": "zero\none\ntwo\n"}))
    assert await folder.reset(newer, patch) is None
    assert (await folder.run("cat a.txt")).text == "zero\none\ntwo\nthree"
    clashing = await folder.origin.fetch(folder.remote, folder.repo.commit({"a.txt": "one\ntwo\nfour\n"}))
    assert "a.txt" in await folder.reset(clashing, patch)


@pytest.mark.parametrize("path", [".git/config", "../outside", "sub/.GIT/hooks/x", "git~1/config"])
async def test_a_forged_patch_cannot_name_a_path_outside_the_files(folder, path):
    patch = f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
    patch += f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"
    with pytest.raises(Problem, match="refuses"):
        await folder.origin.tree_with(folder.base, patch.encode())


async def test_git_lfs_is_noticed_in_any_folder_and_only_where_it_is_in_use(folder):
    async def lacks_content(attributes):
        commit = folder.repo.commit({"art/.gitattributes": attributes})
        return await folder.origin.lacks_content(await folder.origin.fetch(folder.remote, commit))

    assert not await lacks_content("*.txt text\n# *.psd filter=lfs\n")
    assert await lacks_content("*.psd filter=lfs diff=lfs merge=lfs -text\r\n")


async def test_removal_follows_no_link(folder, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").touch()
    await folder.run(f"ln -s {tmp_path}/kept link; mkdir -p locked/in; chmod 0 locked")
    await remove(folder.root)
    assert not folder.root.exists() and (tmp_path / "kept/file").exists()
