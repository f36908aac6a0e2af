#!/bin/bash
# deb.sh PART: packs a part (see stage.sh) as a Debian package in BUILD.
set -euo pipefail
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/assay

PREFIX=/usr scripts/stage.sh "$1" "$root/usr"
mapfile -t programs < <(find "$root/usr/lib/assay" -type f)
strip --remove-section=.comment "${programs[@]}"
find "$root/usr" -path '*/share/man/*' -type f -exec gzip -9n {} +
# Debian's zsh looks in another folder under /usr than under /usr/local.
[[ ! -d $root/usr/share/zsh ]] || mv "$root"/usr/share/zsh/{site-functions,vendor-completions}

install -D --target-directory="$root/DEBIAN" deploy/debian/{postinst,prerm}
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)

maintainer="${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>"
printf 'Source: assay\nSection: devel\nPriority: optional\nMaintainer: %s\n\nArchitecture: amd64\n' "$maintainer" |
    cat - "deploy/debian/$1.control" | sed "s/@LLVM@/$LLVM/g; s/@VERSION@/$VERSION/g" >"$work/debian/control"
# dpkg-gencontrol takes the version from a changelog.
printf 'assay (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
    "$VERSION" "$maintainer" "$(date -R)" >"$work/debian/changelog"
(cd "$work" && dpkg-shlibdeps --warnings=0 "${programs[@]}" && dpkg-gencontrol -P"$root")
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$BUILD"
