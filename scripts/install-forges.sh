#!/bin/sh
# Installs what the webhook tests need into build-forges/, which git ignores: GitHub's example payloads, with
# npm, and a Gitea server from conda-forge, with micromamba, mamba or conda.
set -eu
folder=$(cd "$(dirname "$0")/.." && pwd)/build-forges
mkdir -p "$folder"

if [ ! -e "$folder/node_modules/@octokit/webhooks-examples" ]; then
    npm install --prefix "$folder" --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
        @octokit/webhooks-examples@7.6.1
fi

if [ ! -x "$folder/gitea/bin/gitea" ]; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "$0: Gitea comes from conda-forge; install micromamba, or put gitea on the PATH" >&2
        exit 1
    fi
    "$conda" create --yes --quiet --prefix "$folder/gitea" --override-channels --channel conda-forge gitea
fi
