#!/bin/bash
# stage.sh PART FOLDER: lays out what is installed under PREFIX, from the programs in BUILD.
# PART is `assay`, or `worker` for one on another LLVM that goes beside it.
set -euo pipefail
umask 022
part=$1 stage=$2

put() {
    install -D --mode=644 "$1" "$stage/$2"
}

# Programs find each other beside their real paths, so those share a folder and commands are links.
put_programs() {
    install -D --target-directory="$stage/$1" "$BUILD"/assay-{worker,runner,launcher}
}

link() {
    install -d "$(dirname "$stage/$2")"
    ln --symbolic --relative "$stage/$1" "$stage/$2"
}

# put_unit UNIT [WORKER]: the unit, with this prefix's paths and that worker's name.
put_unit() {
    local worker=${2:-assay-worker} text
    text=$(<"deploy/systemd/$1")
    text=${text//\/usr\/bin\/assay-worker//usr/bin/$worker}
    text=${text//\/usr\/bin\//"$PREFIX"/bin/}
    put /dev/stdin "lib/systemd/system/${1/assay-worker/$worker}" <<<"${text//\/usr\/share\//"$PREFIX"/share/}"
}

stage_assay() {
    put_programs lib/assay
    install "$BUILD/assay" "$stage/lib/assay"
    link lib/assay/assay bin/assay
    link lib/assay/assay-worker bin/assay-worker

    for unit in assay-{serve,worker,nats}.service assay-.service.d/hardening.conf; do
        put_unit "$unit"
    done
    put deploy/systemd/sysusers.conf lib/sysusers.d/assay.conf
    put deploy/systemd/tmpfiles.conf lib/tmpfiles.d/assay.conf
    put deploy/nats.conf share/assay/nats.conf

    install -d "$stage/share/doc/assay"
    cp -R --no-preserve=mode examples assay.json "$stage/share/assay"
    cp -R --no-preserve=mode README.md CHANGELOG.md docs "$stage/share/doc/assay"
    "$PYTHON" -B scripts/manuals "$BUILD" "$VERSION" "$stage/share"
}

# The runner holds its LLVM's compiler-rt, so each worker has its own.
stage_worker() {
    local name=assay-worker-$LLVM
    put_programs "lib/assay/llvm-$LLVM"
    link "lib/assay/llvm-$LLVM/assay-worker" "lib/assay/$name"
    link "lib/assay/llvm-$LLVM/assay-worker" "bin/$name"
    put_unit assay-worker.service "$name"
}

"stage_$part"
