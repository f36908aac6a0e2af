#!/bin/sh
# Prints the C that defines embedded_files (see embedded.h) to hold the files named.
set -eu
echo '#include "server/embedded.h"'
echo 'const struct embedded_file embedded_files[] = {'
for file; do
    echo "{\"$file\", $(wc -c <"$file"), \"\""
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo '},'
done
echo '{0}};'
