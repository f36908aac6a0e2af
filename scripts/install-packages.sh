#!/bin/bash
# install-packages.sh GROUP...: installs those packages of the groups in packages.txt that are missing.
set -euo pipefail
list=$(dirname "$0")/packages.txt

wanted=()
for group; do
    line=$(sed -n "s/@LLVM@/${LLVM:-22}/g; s/^$group  *//p" "$list" | xargs)
    if [[ -z $line ]]; then
        echo "$0: $list has no group named $group" >&2
        exit 2
    fi
    read -ra packages <<<"$line"
    wanted+=("${packages[@]}")
done

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. You need the equivalents of: ${wanted[*]}" >&2
    exit 0
fi

installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
missing=()
for package in "${wanted[@]}"; do
    grep -qxF "$package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# One unreachable source among several need not stop the installation, which says so if it does.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" && exit
if [[ -z $(apt-cache madison "llvm-${LLVM:-22}") ]]; then
    echo "apt knows no llvm-${LLVM:-22}. Debian 12 has LLVM 22 in its bookworm-security suite: add that to" \
        "apt's sources, or give make LLVM=19." >&2
fi
exit 1
