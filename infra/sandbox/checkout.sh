# Git's work on the files that repository code can reach. It runs in the sandbox, like that code.
# It keeps its own git folder, /keeper, which no other job sees: /work/.git is never read.
set -euo pipefail
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_TEMPLATE_DIR=
cd /work

keeper() { git --git-dir=/keeper --work-tree=/work -c core.fsmonitor=false -c core.hooksPath=/dev/null "$@"; }

borrow_objects() {
    echo /origin/objects >"$1/objects/info/alternates"
    if [ -f /origin/shallow ]; then cat /origin/shallow >"$1/shallow"; fi
    mkdir -p "$1/info"
}

# reset COMMIT, with a patch on standard input: the files become exactly that. Ignored files stay.
reset() {
    if [ ! -f /keeper/info/exclude ]; then
        git init -q --bare /keeper
        borrow_objects /keeper
        printf '%s\n' __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ >/keeper/info/exclude
    fi
    keeper read-tree -u --reset "$1"
    keeper clean -ffdq
    cat >/keeper/patch
    local status=0
    if [ -s /keeper/patch ]; then
        keeper apply --3way --whitespace=nowarn /keeper/patch || status=3
    fi
    # A fresh /work/.git, so that `git diff` and `git log` work for Codex and the repository's tools.
    chmod -R u+rwX .git 2>/dev/null || true
    rm -rf .git
    git init -q -b work
    borrow_objects .git
    cp /keeper/info/exclude .git/info/
    git reset -q "$1"
    return $status
}

# What set-up left behind is not part of any patch.
ignore_new_files() {
    keeper ls-files -z --others --directory --no-empty-directory --exclude-standard |
        sed -z 's/[][*?\\ ]/\\&/g; s/\n/?/g; s|^|/|' | tr '\0' '\n' >/keeper/new
    cat /keeper/new >>/keeper/info/exclude
}

patch() {
    keeper add --all
    keeper diff --cached --binary --full-index --no-renames --no-ext-diff --no-textconv "$1"
}

rm -f /keeper/index.lock
"$@"
