#!/bin/bash
# serve-examples.sh ASSAY [OPTION...]: starts the service, shows the examples' verdicts, and goes on serving.
set -euo pipefail
assay=$1
shift

show_examples() {
    local url
    read -r _ _ url || return 0 # the service has said why it did not start
    "$assay" check --server "$url" examples/right/*.{ll,c,json} examples/wrong/*.ll || (($? == 1)) ||
        echo "Some examples got no verdict." >&2
    printf '\nThe kernels in examples/wrong are meant to fail. Serving on %s until Ctrl-C.\n' "$url"
}

"$assay" serve "$@" | show_examples
