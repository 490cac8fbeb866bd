#!/bin/sh
# Installs what `pytest -m hosts` needs on Debian, and leaves alone what is there already.
set -eu
cd "$(dirname "$0")/../.."

packages=
for pair in cc:gcc chromium:chromium git:git make:make npm:npm; do
    command -v "${pair%:*}" >/dev/null || packages="$packages ${pair#*:}"
done
if [ -n "$packages" ]; then
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        $packages libc6-dev fonts-dejavu-core
fi

# Debian has no onnxruntime, and the Python wheel has no headers.
prefix="$PWD/build/hosts/onnxruntime"
if [ ! -e "$prefix/lib/libonnxruntime.so" ]; then
    command -v micromamba >/dev/null || {
        echo "Install micromamba, or put onnxruntime's include/ and lib/ in $prefix" >&2
        exit 1
    }
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge 'onnxruntime-cpp=1.24.*=*cpu*'
fi

cd examples/web
npm ls >/dev/null 2>&1 || npm ci --no-audit --no-fund
