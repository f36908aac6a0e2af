#!/bin/bash
# bundle.sh ARCHIVE CACHE PROGRAM...: packs the programs and their libraries, to run from any folder.
# xz streams can be joined, and so can tar members, so each library is compressed once and kept in CACHE.
set -euo pipefail
archive=$1 cache=$2
shift 2

# The C library stays the host's, since its GPU driver is built against that one.
host_libraries='^(libc|libm|libdl|librt|libpthread|libresolv)\.so'
tar_end_bytes=1024

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$cache" "$stage/assay/bin" "$stage/assay/lib"

pack() {
    tar -C "$stage" --create --blocking-factor=1 --dereference --owner=0 --group=0 --mode=755 "$1" |
        head -c -$tar_end_bytes | xz --threads=0 --x86 --lzma2=preset=6
}

libraries_of() {
    ldd "$@" | awk '$2 == "=>" { print $1, $3 }' | grep -Ev "$host_libraries" | sort -u
}

for program; do
    copy=$stage/assay/bin/${program##*/}
    strip --strip-debug -o "$copy" "$program"
    # Unlike RUNPATH, RPATH also serves the libraries' own needs. The launcher has none, and so the
    # driver that it opens finds the host's libraries.
    if [[ $(libraries_of "$program") ]]; then
        patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$copy"
    fi
done
pack assay/bin >"$stage/archive"

libraries_of "$@" | while read -r name path; do
    piece=$cache/$name-$(cksum <"$path" | tr ' ' -).xz
    if [[ ! -e $piece ]]; then
        ln -s "$path" "$stage/assay/lib/$name"
        pack "assay/lib/$name" >"$piece.$$"
        mv "$piece.$$" "$piece"
    fi
    cat "$piece"
done >>"$stage/archive"
head -c $tar_end_bytes /dev/zero | xz >>"$stage/archive"
mv "$stage/archive" "$archive"
