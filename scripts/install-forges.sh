#!/bin/sh
# Installs what the webhook tests need into build-forges/, which git ignores: GitHub's example payloads, with
# npm, and unless there is one on the PATH, a Gitea server from conda-forge, with micromamba, mamba or conda.
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
folder=$scripts/../build-forges
mkdir -p "$folder"

if [ ! -e "$folder/node_modules/@octokit/webhooks-examples" ]; then
    command -v npm >/dev/null || "$scripts/install-packages.sh" node
    npm install --prefix "$folder" --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
        @octokit/webhooks-examples@7.6.1
fi

if [ -x "$folder/gitea/bin/gitea" ] || command -v gitea >/dev/null; then
    exit 0
elif conda=$(command -v micromamba || command -v mamba || command -v conda); then
    "$conda" create --yes --quiet --prefix "$folder/gitea" --override-channels --channel conda-forge gitea
else
    echo "$0: Debian has no Gitea. To test with one, put gitea, micromamba, mamba or conda on the PATH." >&2
    # Its tests are skipped then, but CI must run them.
    [ -z "${CI:-}" ]
fi
