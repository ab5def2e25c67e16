# shellcheck shell=bash
# Set-up that the scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

cache_folder=${XDG_CACHE_HOME:-$HOME/.cache}/eagerd

# install_packages NAME...: installs the Debian packages that are missing.
install_packages() {
  local missing=() package as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so make sure that you have the equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# python_with NAME: prints the path of a Python that has scripts/lib/NAME-requirements.txt.
python_with() {
  local requirements=scripts/lib/$1-requirements.txt folder=$cache_folder/python-$1
  if ! cmp -s "$requirements" "$folder/requirements.txt"; then
    install_packages python3 python3-venv ca-certificates || return
    echo "Installing $requirements" >&2
    python3 -m venv --clear "$folder" >&2 || return
    "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" >&2 || return
    cp "$requirements" "$folder/requirements.txt"
  fi
  echo "$folder/bin/python"
}

# Prints the path of a Python that has JAX, or nothing where PyPI has no CPU plugin of XLA's.
jax_python() {
  [[ $(uname -m) != x86_64 ]] || python_with jax
}

# The Dockerfile calls this too.
install_build_packages() {
  install_packages ccache cmake g++ ninja-build pkg-config protobuf-compiler \
    libfarmhash-dev libgif-dev libisal-dev libjpeg-dev libpng-dev libsnappy-dev \
    libabsl-dev libc-ares-dev libcli11-dev libdnnl-dev libeigen3-dev libgmock-dev libgrpc++-dev \
    libgtest-dev libprotobuf-dev libre2-dev libspdlog-dev libssl-dev nlohmann-json3-dev zlib1g-dev \
    prometheus-cpp-dev
}

# build TARGET...: installs what the build needs, and builds in build/. The CUDA module is built
# if the machine has the toolkit.
build() {
  install_build_packages
  if [[ ! -f build/build.ninja ]]; then
    cmake -S . -B build -G Ninja -DEAGERD_WERROR="${CI:-OFF}" >&2
  fi
  ninja -C build -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" >&2
}
