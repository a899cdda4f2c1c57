"""The MPIs that gcoll is compared with: installing them, and building and starting a job."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ON_UCX = "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=sm,self"
ALWAYS = (
    "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_coll_ucc_enable=0 "
    "OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
    "OMPI_MCA_osc=sm MPIR_CVAR_CH4_CMA_ENABLE=1 "
    # Logs would land among the results, and UCC logs each in-place all-to-all that it passes on.
    "UCX_LOG_FILE=stderr UCC_LOG_FILE=stderr UCC_LOG_LEVEL=fatal"
)
# MPICH's own collectives for shared memory never yield, and would take milliseconds.
CROWDED = (
    "OMPI_MCA_mpi_yield_when_idle=1 MPIR_CVAR_POLLS_BEFORE_YIELD=1 "
    "MPIR_CVAR_DEVICE_COLLECTIVES=none"
)


@dataclass(frozen=True)
class Peer:
    """An MPI, in a prefix, with some of its settings."""

    name: str
    prefix: Path
    program: Path
    settings: str = ""

    def run(self, ranks: int, arguments: list[str]) -> str:
        """The benchmark's output, from a job on 2 cores."""
        settings = f"{ALWAYS} {self.settings} {CROWDED if ranks > 2 else ''}"
        launcher = [str(self.prefix / "bin/mpiexec"), "-n", str(ranks), "--bind-to", "none"]
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        command = ["env", *settings.split(), "taskset", "-c", cores, *launcher, str(self.program)]
        return subprocess.check_output(command + arguments, text=True, stdin=subprocess.DEVNULL)


def build(prefix: Path, program: Path) -> Path:
    """Compiles the benchmark for an MPI. Only the bare loop is built for this very processor."""
    compiler = os.environ.get("CC", "cc")
    flags = ["-std=c11", "-O2", "-D_GNU_SOURCE", f"-I{HERE.parent.parent}/include"]
    libraries = ["-lm", f"-Wl,-rpath,{prefix}/lib"]
    bare = f"{program}-bare.o"
    subprocess.check_call(
        [compiler, *flags, "-O3", "-march=native", "-c", HERE / "bare.c", "-o", bare]
    )
    subprocess.check_call(
        [prefix / "bin/mpicc", *flags, HERE / "node.c", bare, "-o", program, *libraries],
        env={**os.environ, "OMPI_CC": compiler, "MPICH_CC": compiler, "MPICH_CFLAGS": ""},
    )
    return program


def install(folder: Path, *packages: str) -> tuple[Path, Path]:
    """Gives the prefix of some of conda-forge's packages, and the benchmark for them."""
    prefix = folder / packages[0]
    if not (prefix / "bin/mpiexec").exists():
        subprocess.check_call(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages],
            stdout=subprocess.DEVNULL,
        )
    return prefix, build(prefix, folder / f"node-{packages[0]}")


def find(folder: Path) -> list[Peer]:
    """The peers, which it installs in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    if shutil.which("micromamba"):
        openmpi = install(folder, "openmpi", "ucx", "ucc")
        ucc = "OMPI_MCA_coll_ucc_enable=1 OMPI_MCA_coll_ucc_priority=100 UCC_TLS=ucp,self"
        return [
            Peer("Open MPI", *openmpi, "OMPI_MCA_pml=ob1 OMPI_MCA_btl=sm,self"),
            Peer("Open MPI on UCX", *openmpi, ON_UCX),
            Peer("UCC", *openmpi, f"{ON_UCX} {ucc}"),
            Peer("MPICH", *install(folder, "mpich"), "UCX_TLS=sm,self"),
        ]
    compiler = shutil.which("mpicc")
    if not compiler:
        sys.exit("The comparison needs micromamba, or an MPI whose mpicc is on the PATH.")
    print(f"There is no micromamba, so the only peer is the MPI of {compiler}.", file=sys.stderr)
    prefix = Path(compiler).parent.parent
    return [Peer("the system's MPI", prefix, build(prefix, folder / "node-system"))]


def versions(folder: Path) -> str:
    """Of the packages that `find` has installed."""
    names = ("openmpi", "ucx", "ucc", "mpich")
    files = [file for name in names for file in folder.glob(f"*/conda-meta/{name}-[0-9]*.json")]
    return ", ".join(dict.fromkeys(" ".join(file.name.split("-")[:2]) for file in files))
