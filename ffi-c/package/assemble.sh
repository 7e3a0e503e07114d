#!/usr/bin/env bash
# Lays out the C package from Cargo's output: assemble.sh RELEASE_DIR OUT_DIR
set -euo pipefail

here=$(dirname "$0")
release=$1
out=$2
lib=$out/lib

version=$(cargo pkgid --manifest-path "$here/../Cargo.toml" | sed 's/.*[#@]//')
soname=$(objdump -p "$release/libdlock_c.so" | awk '$1 == "SONAME" { print $2 }')

mkdir -p "$out/include" "$out/share/dlock" "$out/share/doc/dlock" "$lib/pkgconfig" "$lib/cmake/dlock"
cp "$here/../include/dlock.h" "$out/include"
cp "$here/dlock.supp" "$out/share/dlock"
cp "$here"/../../LICENSE-* "$out/share/doc/dlock"
install "$release/libdlock_c.so" "$lib/libdlock.so.$version"
ln -sf "libdlock.so.$version" "$lib/$soname"
ln -sf "$soname" "$lib/libdlock.so"

fill() {
  sed "s/@VERSION@/$version/g; s/@ABI@/${soname#libdlock.so.}/g" "$here/$1.in" >"$2/$1"
}
fill dlock.pc "$lib/pkgconfig"
fill dlockConfig.cmake "$lib/cmake/dlock"
fill dlockConfigVersion.cmake "$lib/cmake/dlock"

# Cargo's archive exposes Rust's runtime, which would clash with another Rust library's copy. So it
# becomes one object in which only dlock_* is global. Section groups are dissolved, or the final
# link could drop ours in favour of the other library's. Unused symbols go, since `ld -r`
# makes the weak ones strong.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
nm -D --defined-only --format=just-symbols "$release/libdlock_c.so" >"$work/exports"
sed 's/^/--undefined=/' "$work/exports" >"$work/roots"
ld -r --gc-sections --force-group-allocation "@$work/roots" -o "$work/all.o" \
  --whole-archive "$release/libdlock_c.a"
objcopy --keep-global-symbols="$work/exports" --strip-unneeded \
  --remove-section=.llvmbc --remove-section=.llvmcmd "$work/all.o" "$work/dlock.o"
rm -f "$lib/libdlock.a"
ar rcsD "$lib/libdlock.a" "$work/dlock.o"
