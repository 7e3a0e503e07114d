#!/usr/bin/env bash
# newer-jdk.sh BUILD_DIR: links BUILD_DIR/newer to a JDK with virtual threads, installing one if need be.
set -euo pipefail

mkdir -p "$1"
build=$(realpath "$1")

link_first() {
  for home in "$@"; do
    version=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$home/release" 2>/dev/null) || continue
    if [[ $version -ge 21 ]]; then
      ln -sfn "$(realpath "$home")" "$build/newer"
      exit 0
    fi
  done
}

if [[ -n ${DLOCK_NEWER_JDK:-} ]]; then
  link_first "$DLOCK_NEWER_JDK"
else
  link_first /usr/lib/jvm/* "$build/conda/lib/jvm"
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$build/conda" --channel conda-forge 'openjdk>=21'
  else
    "$(dirname "$0")/../../scripts/need" java21:openjdk-21-jre-headless || true
  fi
  link_first /usr/lib/jvm/* "$build/conda/lib/jvm"
fi
echo "The tests need a JDK 21 or later: install one, and name its folder in DLOCK_NEWER_JDK." >&2
exit 1
