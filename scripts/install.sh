#!/bin/bash
# install.sh add PART: installs a part (see stage.sh) under DESTDIR and PREFIX, in place of its earlier files.
# install.sh remove: removes every part.
set -euo pipefail
shopt -s nullglob
umask 022
if [[ $PREFIX != /* ]]; then
    echo "PREFIX must start with a slash, and is \"$PREFIX\"" >&2
    exit 2
fi
root=$DESTDIR$PREFIX
lists=lib/assay/installed

# Folders that other programs may share stay.
remove_listed() (
    [[ -e $1 ]] || return 0
    list=$(realpath "$1")
    cd "$root"
    xargs --null --arg-file="$list" rm -f --
    for folder in lib/assay lib/systemd/system/assay-.service.d share/assay share/doc/assay; do
        [[ ! -d $folder ]] || find "$folder" -type d -empty -delete
    done
)

add() {
    local list=$lists/$1
    [[ $1 == assay ]] || list+=-$LLVM
    stage=$(mktemp -d)
    trap 'rm -rf "$stage"' EXIT
    scripts/stage.sh "$1" "$stage"
    mkdir -p "$stage/$lists" "$root"
    find "$stage" ! -type d -printf '%P\0' >"$stage/$list"
    remove_listed "$root/$list"
    # Only files are copied, so that existing folders keep their owners and modes.
    tar -C "$stage" --create --null --files-from="$stage/$list" | tar -C "$root" --extract --no-same-owner
}

remove() {
    local found=("$root/$lists"/*)
    ((${#found[@]})) || echo "\`make install\` has put nothing under $root" >&2
    for list in "${found[@]}"; do
        remove_listed "$list"
    done
}

"$@"
