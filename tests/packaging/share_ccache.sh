#!/usr/bin/env bash
# A compiler launcher that spares the FetchContent test minutes of compiling. ccache knows a compile
# by its relative paths, so this runs it from a build/ inside the fetched source, as in a checkout.
set -euo pipefail
command -v ccache >/dev/null || exec "$@"

source_folder=$PWD/_deps/eagerd-src
binary_folder=$PWD/_deps/eagerd-build
view=$source_folder/build
mkdir -p "$view"
for generated in CMakeFiles precompiled proto wire; do
  # Another compile may make the link first.
  ln -sT "$binary_folder/$generated" "$view/$generated" 2>/dev/null || [[ -L $view/$generated ]]
done

arguments=()
for argument in "$@"; do
  case $argument in
    _deps/*) arguments+=("$PWD/$argument") ;;
    *) arguments+=("${argument/"$binary_folder"/$view}") ;;
  esac
done
cd "$view"
CCACHE_BASEDIR=$source_folder CCACHE_SLOPPINESS=pch_defines,time_macros exec ccache "${arguments[@]}"
