#!/usr/bin/env bash
# Cross-builds for aarch64 in build-aarch64/, and runs the unit and tensor tests under qemu-user. For Debian on
# x86-64, after ./dev build. The arm64 libraries are unpacked into the build folder, not installed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

for tool in aarch64-linux-gnu-gcc qemu-aarch64; do
    command -v $tool >/dev/null || {
        echo "$tool is missing; run: apt-get install gcc-aarch64-linux-gnu qemu-user" >&2
        exit 2
    }
done
build=$PWD/build-aarch64
root=$build/root
if [[ ! -d $root ]]; then
    mkdir -p "$build"/apt/{lists,archives}/partial
    touch "$build/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$build/apt"
        -o "Dir::State::status=$build/apt/status" -o "Dir::Cache=$build/apt" -o Debug::NoLocking=1)
    mapfile -t packages < <(sed -n '/^build_packages=/,/)/p' dev | grep -o '[a-z0-9-]*-dev')
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}" libcmocka-dev
    for package in "$build"/apt/archives/*.deb; do
        dpkg-deb -x "$package" "$root.new"
    done
    # Links to absolute paths would lead to the host's libraries.
    find "$root.new" -type l -lname '/*' -exec sh -c 'ln -sfn "$1$(readlink "$2")" "$2"' - "$root" {} \;
    mv "$root.new" "$root"
fi

export QEMU_LD_PREFIX=$root PKG_CONFIG_SYSROOT_DIR=$root
export PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig
cmake -S . -B "$build" --log-level=WARNING -DPG_TESTS=ON -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_SYSROOT="$root" -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64
cmake --build "$build" --parallel "${JOBS:-$(nproc)}"
ctest --test-dir "$build" --output-on-failure
printf '#!/bin/sh\nexec qemu-aarch64 "%s/precigraph" "$@"\n' "$build" >"$build/emulated"
chmod +x "$build/emulated"
PRECIGRAPH_BIN=$build/emulated python3 -m unittest discover -s tests -p 'test_tensor_*.py'
