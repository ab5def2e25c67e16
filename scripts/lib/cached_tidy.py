"""Runs clang-tidy on every source that the build compiled, skipping those that passed as they are.

usage: cached_tidy.py CLANG_TIDY BUILD_FOLDER CACHE_FOLDER

Most of the time goes into parsing headers. So sources with the same flags are first tried together,
as one file, and those that a failure names are then judged one by one.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / ".clang-tidy"
# The commands are GCC's, and may have flags that clang does not know.
FLAGS = [
    "--quiet",
    f"--config-file={CONFIG}",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
]
GCC_PRECOMPILED_HEADER = re.compile(r' -Winvalid-pch -include ("[^"]*"|\S*)| -fno-ipa-icf')
LARGEST_BATCH = 12
# In formatted code, a name that a line starting in the first column declares, and not as a member.
DECLARATION = re.compile(
    r"^(?!TEST|namespace|INSTANTIATE|template|extern|static_assert)(?:"
    r"(?:class|struct|enum class|enum|#define) (\w+)\b(?!::)|"
    r"\w[^(=\n]*?(?<![:\w~])(\w+)(?:\(|\[| =|;))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    key: str  # It changes with the tool, its settings, the flags or any file that is read.


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def includes_by_object(build: Path) -> dict[str, list[Path]]:
    """Every file that went into each object, the source included, as Ninja recorded them."""
    listing = subprocess.check_output(["ninja", "-C", str(build), "-t", "deps"], text=True)
    includes: dict[str, list[Path]] = {}
    current: list[Path] = []
    for line in listing.splitlines():
        if line.startswith(" "):
            current.append(build / line.strip())
        elif line:
            current = includes[line.partition(": #deps")[0]] = []
    return includes


def sources_of(tidy: str, build: Path) -> list[Source]:
    settings = subprocess.check_output([tidy, "--version"]) + CONFIG.read_bytes()
    includes = includes_by_object(build)
    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if path.is_relative_to(build):
            continue
        words = shlex.split(GCC_PRECOMPILED_HEADER.sub("", entry["command"]))
        output = words.index("-o")
        flags = tuple(words[1:output])
        key = hashlib.sha256(settings + " ".join([*FLAGS, *flags]).replace(str(ROOT), "").encode())
        for included in includes[words[output + 1]]:
            key.update(digest_of(included))
        sources.append(Source(path, flags, key.hexdigest()))
    return sources


@functools.cache
def names_in(path: Path) -> tuple[set[str], set[str]]:
    """Those that it declares, and all that it uses."""
    code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", path.read_text())
    return {"".join(match) for match in DECLARATION.findall(code)}, set(re.findall(r"\w+", code))


def may_clash(first: Source, second: Source) -> bool:
    """`first` would come before `second` in one file."""
    return not names_in(first.path)[0].isdisjoint(names_in(second.path)[1])


def batches_of(sources: list[Source]) -> list[list[Source]]:
    batches: list[list[Source]] = []
    for source in sources:
        for batch in batches:
            alike = batch[0].flags == source.flags and source.path.suffix == ".cc"
            if (
                alike
                and len(batch) < LARGEST_BATCH
                and not any(may_clash(s, source) for s in batch)
            ):
                batch.append(source)
                break
        else:
            batches.append([source])
    return sorted(batches, key=len, reverse=True)


def main() -> int:
    tidy, build, cache = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    cache.mkdir(parents=True, exist_ok=True)
    sources = sources_of(tidy, build)
    unchecked = [source for source in sources if not (cache / source.key).exists()]

    def run(path: Path, flags: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
        command = [tidy, *FLAGS, str(path), "--", *flags]
        return subprocess.run(command, cwd=build, capture_output=True, text=True)

    def count_failures(batch: list[Source]) -> int:
        if len(batch) == 1:
            result = run(batch[0].path, batch[0].flags)
            if result.returncode != 0:
                print(result.stdout + result.stderr, flush=True)
                return 1
        else:
            with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
                joined.writelines(f'#include "{source.path}"  // NOLINT\n' for source in batch)
                joined.flush()
                result = run(Path(joined.name), batch[0].flags)
            if result.returncode != 0:
                named = [source for source in batch if str(source.path) in result.stdout] or batch
                rest = [source for source in batch if source not in named]
                parts = [[source] for source in named] + ([rest] if rest else [])
                return sum(map(count_failures, parts))
        for source in batch:
            (cache / source.key).touch()
        return 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(pool.map(count_failures, batches_of(unchecked)))
    print(f"clang-tidy: {len(sources)} sources, {len(unchecked)} checked now, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
