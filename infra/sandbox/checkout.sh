# Git's work on the files that repository code can reach. It runs in the sandbox, like that code.
# It keeps its own git folder, /keeper, which no other job sees: /work/.git is never read.
set -euo pipefail
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_TEMPLATE_DIR= XDG_CONFIG_HOME=/dev/null
cd /work

keeper() { git --git-dir=/keeper --work-tree=/work -c core.fsmonitor=false -c core.hooksPath=/dev/null "$@"; }

borrow_objects() {
    echo /origin/objects >"$1/objects/info/alternates"
    if [ -f /origin/shallow ]; then cat /origin/shallow >"$1/shallow"; fi
    if [ -d /origin/lfs ]; then
        git config -f "$1/config" filter.lfs.smudge 'bash /etc/sandbox/lfs-filter.sh smudge'
        git config -f "$1/config" filter.lfs.clean 'bash /etc/sandbox/lfs-filter.sh clean'
    fi
    mkdir -p "$1/info"
}

# Each entry of /origin/submodules is a commit and a path. They get files, and no git folder.
check_out_submodules() {
    local commit path
    if [ -f /origin/submodules ]; then
        while IFS=' ' read -r -d '' commit path; do
            mkdir -p "./$path"
            GIT_INDEX_FILE=/keeper/index-$commit git --git-dir=/keeper --work-tree="/work/$path" \
                read-tree -u --reset "$commit"
        done </origin/submodules
    fi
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
    check_out_submodules
    # A fresh /work/.git, so that `git diff` and `git log` work for Codex and the repository's tools.
    chmod -R u+rwX .git 2>/dev/null || true
    rm -rf .git
    git init -q -b work
    borrow_objects .git
    cp /keeper/info/exclude .git/info/
    if [ -d /origin/refs/remotes ]; then cp -r /origin/refs/remotes .git/refs/; fi
    git reset -q "$1"
    return $status
}

# What set-up left behind is not part of any patch.
ignore_new_files() {
    keeper ls-files -z --others --directory --no-empty-directory --exclude-standard |
        sed -z 's/[][*?\\ ]/\\&/g; s/\n/?/g; s|^|/|' | tr '\0' '\n' >/keeper/new
    cat /keeper/new >>/keeper/info/exclude
}

staged_changes() {
    keeper diff --cached --binary --full-index --no-renames --no-ext-diff --no-textconv "$1"
}

patch() {
    keeper add --all
    staged_changes "$1"
}

# patch_with_files COMMIT NAME...: the patch of the last reset, and what changed since in tracked files so named.
patch_with_files() {
    local commit=$1
    shift
    keeper ls-files -z --modified -- "${@/#/:(glob)**/}" | keeper update-index -z --stdin
    staged_changes "$commit"
}

# Deletes every file that holds one of the lines on standard input.
remove_files_holding() {
    cat >/dev/shm/lines
    { grep -rlZF -f /dev/shm/lines /work "$HOME" /tmp || true; } | xargs -0r rm -f --
}

# Under the home folder: what only an installation reads, and what a build reads as well.
DOWNLOADS=(.cache/pip .cache/uv .cache/pypoetry .npm .cache/pnpm .local/share/pnpm/store .cache/yarn .bun/install/cache)
MODULES=(go/pkg/mod .cargo/registry .cargo/git .m2/repository .gradle/caches .gradle/wrapper .yarn/berry/cache)

archive() {
    local name=$1 path
    shift
    for path; do
        if [ -e "$HOME/$path" ]; then printf '%s\0' "${HOME#/}/$path"; fi
    done | tar -cf "/cache/$name.tar" -C / --null -T -
}

save_set_up() {
    archive downloads "${DOWNLOADS[@]}"
    archive modules "${MODULES[@]}"
    local apart=("${DOWNLOADS[@]}" "${MODULES[@]}")
    { keeper ls-files -z --others --directory | sed -z 's|^|work/|'; printf '%s\0' "${HOME#/}" tmp; } |
        tar -cf /cache/installed.tar -C / --anchored "${apart[@]/#/--exclude=${HOME#/}/}" --null -T -
}

restore_set_up() {
    local name
    for name; do tar -xf "/cache/$name.tar" -C / --no-overwrite-dir; done
}

rm -f /keeper/index*.lock
"$@"
