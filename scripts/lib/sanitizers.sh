# shellcheck shell=bash
# What scripts/sanitize and scripts/fuzz-parsers share.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

export ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-22

# build_sanitized address|thread TARGET...: builds in build-address/ or build-thread/.
build_sanitized() {
  local kind=$1 folder=build-$1
  shift
  install_build_packages
  install_packages clang-22 libclang-rt-22-dev lld-22 llvm-22
  if [[ ! -f $folder/build.ninja ]]; then
    cmake -S . -B "$folder" -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
      -DEAGERD_SANITIZE="$kind" -DEAGERD_CUDA_INCLUDE_DIR=OFF >&2
  fi
  ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" >&2
}
