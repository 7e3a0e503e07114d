#!/usr/bin/env bash
# Installs WORK_DIR/count as a user would, in a new environment: install.sh DIST_DIR WORK_DIR
set -euo pipefail

python3 -m venv "$2/venv"
"$2/venv/bin/pip" install --quiet --disable-pip-version-check --no-index "$1"/libdlock-*.whl
{ echo "#!$2/venv/bin/python"; cat "$(dirname "$0")/count.py"; } >"$2/count"
chmod +x "$2/count"
