# Git's filter for LFS files: lfs-filter.sh smudge|clean. What RepoDesk did not fetch passes through unchanged.
file=$(mktemp)
trap 'rm -f "$file"' EXIT
cat >"$file"
if [ "$1" = smudge ]; then
    stored=/origin/lfs/$(head -c 1024 "$file" | sed -n 's/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p')
else
    stored=/origin/lfs/$(sha256sum <"$file" | cut -c 1-64).pointer
fi
if [ -f "$stored" ]; then cat "$stored"; else cat "$file"; fi
