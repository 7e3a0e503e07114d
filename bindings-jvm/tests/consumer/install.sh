#!/usr/bin/env bash
# install.sh DIST_JVM_DIR WORK_DIR: builds Count with Maven, and leaves the program WORK_DIR/count.
set -euo pipefail

if [[ $# -ne 2 ]]; then
  echo "usage: $0 DIST_JVM_DIR WORK_DIR" >&2
  exit 2
fi
here=$(dirname "$0")
mkdir -p "$2"
work=$(realpath "$2")
project=$work/maven-project

pom=$(realpath -e "$1"/dlock-*.pom)
version=$(basename "$pom" .pom)
version=${version#dlock-}
artifacts=$project/repository/dev/dlock/dlock/$version
mkdir -p "$artifacts"
cp -r "$here/pom.xml" "$here/src" "$project"
cp "$pom" "${pom%.pom}.jar" "$artifacts"

# A local repository of its own, or Maven would reuse an earlier build of this version.
mvn --batch-mode --quiet -Dstyle.color=never -f "$project/pom.xml" \
  "-Dmaven.repo.local=$project/repository" "-Ddlock.version=$version" compile

cat >"$work/count" <<'END'
#!/bin/sh
target=$(dirname "$0")/maven-project/target
exec java --enable-native-access=ALL-UNNAMED -cp "$target/classes:$target/dependency/*" Count "$@"
END
chmod +x "$work/count"
