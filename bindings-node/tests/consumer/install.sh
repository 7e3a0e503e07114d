#!/usr/bin/env bash
# install.sh DIST_DIR WORK_DIR: installs the tarball with npm, and leaves the program WORK_DIR/count.
set -euo pipefail

if [[ $# -ne 2 ]]; then
  echo "usage: $0 DIST_DIR WORK_DIR" >&2
  exit 2
fi
tarball=$(realpath -e "$1"/libdlock-*.tgz)
mkdir -p "$2"
install -m 755 "$(dirname "$0")/count.mjs" "$2"
cd "$2"
echo '{ "private": true }' >package.json
npm install --offline --no-audit --no-fund --loglevel=error --cache .npm "$tarball" >/dev/null
ln -sf count.mjs count
