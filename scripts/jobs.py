"""What a job of scripts/compare is, and how it runs each side. The jobs are in jobs_*.py."""

import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from measure import Figures, measure, processor

ROOT = Path(__file__).resolve().parent.parent
MODEL = ("--model", "tinystories-10m", "--batch", 16)

# glibc otherwise returns each large tensor to the kernel, which costs PyTorch a third of its speed.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "16000000000", "MALLOC_MMAP_MAX_": "0"}


@dataclass(frozen=True)
class Bench:
    """The programs and the settings that all jobs share."""

    given_binary: Path | None
    python: str
    data: Path
    scratch: Path
    threads: int
    steps: int

    @cached_property
    def binary(self) -> Path:
        if self.given_binary:
            return self.given_binary.resolve()
        subprocess.run(["go", "build", "-o", self.scratch / "train", "./cmd/train"], cwd=ROOT, check=True)
        return self.scratch / "train"

    @staticmethod
    def has(flag: str) -> bool:
        """Whether /proc/cpuinfo lists it."""
        return flag in processor().get("flags", "").split()

    def ours(self, *args: object, env: Mapping[str, str] = {}, first_output: Path | None = None) -> Figures:
        shared = {"TRAIN_CACHE": str(self.scratch / "cache"), "GOMAXPROCS": str(self.threads)}
        return measure([self.binary, *args, "--json"], {**shared, **env}, first_output)

    def peer(self, name: str, *args: object, env: Mapping[str, str] = {}) -> Figures:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), str(self.threads))
        script = ROOT / "scripts" / "peers" / f"{name}_peer.py"
        return measure([self.python, script, *args], {**KEEP_MEMORY, **threads, "HF_HUB_OFFLINE": "1", **env})

    def train_into(self, out: Path, *args: object, env: Mapping[str, str] = {}) -> Figures:
        common = ("--device", "cpu", "--threads", self.threads, "--eval-every", 0, "--sharpness-every", 0)
        return self.ours(*common, *args, "--out", out, env=env, first_output=out / "metrics.jsonl")

    @property
    def text(self) -> tuple[object, ...]:
        """The flags of the main job."""
        return (*MODEL, "--data", self.data)

    @cached_property
    def prepared_run(self) -> Path:
        """A barely trained run. Making it also fills the data cache."""
        self.train_into(self.scratch / "prepared", *self.text, "--steps", 2)
        return self.scratch / "prepared"

    @cached_property
    def export(self) -> Path:
        self.ours("export", self.prepared_run, self.scratch / "export")
        return self.scratch / "export"

    def train(self, *args: object, env: Mapping[str, str] = {}) -> Figures:
        """Trains a new run on prepared data."""
        out = self.prepared_run.with_name("timed")
        figures = self.train_into(out, *args, env=env)
        shutil.rmtree(out)
        return figures


Side = Callable[[Bench], Figures]


@dataclass(frozen=True)
class Row:
    """One line of the table: a figure that both sides of a job give."""

    label: str
    value: Callable[[Figures], float]
    more_is_better: bool


@dataclass(frozen=True)
class Job:
    title: str
    rows: Sequence[Row]
    ours: Side
    peers: Mapping[str, Side]  # Each row shows whichever of these is best at it.
    needs: str = ""  # A flag of /proc/cpuinfo.
    once: bool = False  # Too long to repeat.


COMPILED = "PyTorch compiled"
PEAK_MEMORY = Row("peak MB", itemgetter("peak_mb"), False)
