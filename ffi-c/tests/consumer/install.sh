#!/usr/bin/env bash
# Builds WORK_DIR/count as a user would, from a copy of the package: install.sh DIST_C_DIR WORK_DIR
set -euo pipefail

if [[ $# -ne 2 ]]; then
  echo "usage: install.sh DIST_C_DIR WORK_DIR" >&2
  exit 2
fi
mkdir -p "$2/dlock"
cp -a "$1/." "$2/dlock"
cp "$(dirname "$0")/count.c" "$2"
cd "$2"
read -ra flags <<<"$(PKG_CONFIG_PATH=dlock/lib/pkgconfig pkg-config --cflags --libs dlock)"
cc -o count count.c "${flags[@]}" -Wl,-rpath,"$PWD/dlock/lib"
