"""Packs a finished build as the GPU bundle: pack_gpu_bundle.py BUILD_FOLDER BUNDLE_FOLDER"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SIZE_LIMIT = 48 << 20
MODULE = "lib/eagerd/libeagerd_cuda.so"
PJRT_HOST = "lib/eagerd/eagerd-pjrt-host"
PROGRAMS = [
    "bin/eagerd",
    "tests/bin/conformance_test",
    "tests/bin/cuda_data_dependent_test",
    "tests/bin/cuda_device_test",
    "tests/bin/cuda_other_plugins_test",
    "tests/bin/cuda_worker_test",
    "tests/bin/gpu_workloads",
]
# The host's own must serve, since its driver and NVIDIA's libraries load into our processes.
HOST_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|mvec|stdc\+\+|gcc_s)\.so.*|ld-linux.*")


def libraries_of(binary: Path) -> dict[str, Path]:
    """All that it links with, by name. NVIDIA's are opened at run time, so none is among them."""
    listing = subprocess.run(["ldd", binary], check=True, capture_output=True, text=True).stdout
    if "not found" in listing:
        sys.exit(f"{binary} lacks a library:\n{listing}")
    found = re.findall(r"(\S+) => (.+) \(0x", listing)
    return {name: Path(path) for name, path in found if not HOST_LIBRARY.fullmatch(name)}


def write_payload(build: Path, archive_path: Path) -> None:
    """Compressed, since oneDNN's library alone is 38 MiB."""
    binaries = {f"bin/{Path(program).name}": build / program for program in PROGRAMS}
    binaries |= {name: build / name for name in (MODULE, PJRT_HOST)}
    for binary in list(binaries.values()):
        binaries |= {f"lib/{name}": path for name, path in libraries_of(binary).items()}
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(archive_path, "w:gz", compresslevel=2) as archive,
    ):
        for name, source in sorted(binaries.items()):
            stripped = Path(folder) / "stripped"
            subprocess.run(["strip", "--strip-unneeded", "-o", stripped, source], check=True)
            stripped.chmod(0o755)
            archive.add(stripped, name)
        archive.add(ROOT / "tests/conformance/recorded", "recorded")


def pack(build: Path, bundle: Path) -> None:
    if not (build / MODULE).exists():
        sys.exit("the build has no CUDA module: it needs the toolkit's headers")
    source = ROOT / "tests/gpu_check"
    (bundle / "gpu_check").mkdir(parents=True)
    for module in set(source.glob("*.py")) - set(source.glob("*_test.py")):
        shutil.copy(module, bundle / "gpu_check")
    shutil.copy(ROOT / "examples/python/train_jax.py", bundle)
    shutil.copytree(
        ROOT / "client/python/jax_plugins",
        bundle / "jax_plugins",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    shutil.copy(source / "check.sh", bundle / "check")
    shutil.copy(ROOT / "docs/gpu-check.md", bundle / "README.md")
    write_payload(build, bundle / "payload.tar.gz")
    size = sum(path.stat().st_size for path in bundle.rglob("*"))
    if size >= SIZE_LIMIT:
        sys.exit(f"{bundle} has {size} bytes, and must have fewer than {SIZE_LIMIT}")
    print(f"{bundle}: {size / (1 << 20):.1f} MiB")


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
