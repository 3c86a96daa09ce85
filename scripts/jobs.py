"""What scripts/compare times. A new comparison is a new entry in JOBS."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from measure import Figures, measure

ROOT = Path(__file__).resolve().parent.parent
MODEL = ("--model", "tinystories-10m", "--batch", 16)
VOCAB = ("--vocab", 4096)
SAMPLE = ("--prompt", "Once upon a time", "--tokens", 240, "--top-k", 40)

# glibc otherwise returns each large tensor to the kernel, which costs PyTorch a third of its speed.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "16000000000", "MALLOC_MMAP_MAX_": "0"}
# Each program reads its own of these.
AVX2 = {
    "TRAIN_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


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

    def prepare(self) -> Figures:
        with tempfile.TemporaryDirectory(dir=self.scratch) as cache:
            return self.ours("data", "prepare", "--data", self.data, *VOCAB, env={"TRAIN_CACHE": cache})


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


COMPILED = "PyTorch compiled"
PRECISIONS = {"bf16": "bf16", "f32": "float32"}
PEAK_MEMORY = Row("peak MB", itemgetter("peak_mb"), False)


def training(title: str, dtype: str, needs: str = "", env: Mapping[str, str] = {}) -> Job:
    def pytorch(mode: str) -> Side:
        return lambda b: b.peer("torch", *MODEL, "--dtype", dtype, "--compile", mode, "--steps", b.steps, env=env)

    return Job(
        f"`tinystories-10m`, batch 16, {title}",
        [Row("tokens/s", itemgetter("items_per_s"), True), PEAK_MEMORY],
        lambda b: b.train(*b.text, "--dtype", dtype, "--steps", b.steps, env=env),
        {"PyTorch eager": pytorch("off"), COMPILED: pytorch("default")},
        needs,
    )


def small_step(model: str, batch: int, unit: str, dtype: str, pace: int, *flags: object, needs: str = "") -> Job:
    """A step with clipping and AdamW on generated data. Pace is its steps for each of the transformer's."""
    shape = ("--model", model, "--batch", batch, "--dtype", dtype)
    per_item = batch if unit == "steps" else 1

    def pytorch(mode: str) -> Side:
        return lambda b: b.peer("torch", *shape, "--compile", mode, "--steps", pace * b.steps)

    return Job(
        f"`{model}`, batch {batch}, {PRECISIONS[dtype]}",
        [Row(f"{unit}/s", lambda figures: figures["items_per_s"] / per_item, True), PEAK_MEMORY],
        lambda b: b.train(*shape, "--data", "demo", "--opt", "adamw", "--clip", 1, "--steps", pace * b.steps, *flags),
        {"PyTorch eager": pytorch("off"), COMPILED: pytorch("default")},
        needs,
    )


def hessian_product(model: str, batch: int, unit: str) -> Job:
    """torch.compile has no second derivatives, so eager is PyTorch at its best."""
    shape = ("--job", "hvp", "--model", model, "--batch", batch, "--dtype", "f32")
    return Job(
        f"Hessian-vector product, `{model}`, batch {batch}, float32",
        [Row(f"{unit}/s", itemgetter("items_per_s"), True), PEAK_MEMORY],
        lambda b: b.ours("bench", *shape, "--device", "cpu", "--threads", b.threads),
        {"PyTorch eager": lambda b: b.peer("torch", *shape, "--steps", 5)},
    )


def first_step(dtype: str) -> Side:
    return lambda b: b.peer("torch", *MODEL, "--dtype", dtype, "--steps", 0)


def sampling(dtype: str) -> Side:
    return lambda b: b.peer("transformers", b.export, *SAMPLE, "--dtype", dtype)


JOBS = {
    "bf16": training("bf16", "bf16", "avx512_bf16"),
    "f32": training("float32", "f32"),
    # AVX2 has no bf16 arithmetic.
    "avx2": training("float32, held to AVX2", "f32", "avx2", AVX2),
    "cnn-bf16": small_step("cifar-cnn", 128, "images", "bf16", 4, needs="avx512_bf16"),
    "cnn-f32": small_step("cifar-cnn", 128, "images", "f32", 2),
    "tanh": small_step("tanh-net", 512, "steps", "f32", 1000, "--lr", 1e-4),
    "hvp": hessian_product("tinystories-10m", 8, "tokens"),
    "cnn-hvp": hessian_product("cifar-cnn", 128, "images"),
    "launch": Job(
        "Launch to the first step's end",
        [Row("seconds", itemgetter("launch_seconds"), False)],
        lambda b: b.train(*b.text, "--steps", 2, "--log-every", 1),
        {"PyTorch eager, bf16": first_step("bf16"), "PyTorch eager, float32": first_step("f32")},
    ),
    "bpe": Job(
        "BPE of 4,096",
        [
            Row("seconds to learn", itemgetter("tokenizer_seconds"), False),
            Row("MB/s encoded", lambda figures: figures["bytes"] / 1e6 / figures["encode_seconds"], True),
        ],
        Bench.prepare,
        {"tokenizers": lambda b: b.peer("tokenizers", "--data", b.data, *VOCAB)},
    ),
    "sample": Job(
        "Sampling from `tinystories-10m`",
        [Row("tokens/s", itemgetter("tokens_per_s"), True)],
        lambda b: b.ours("sample", b.prepared_run, *SAMPLE),
        {"transformers, bf16": sampling("bf16"), "transformers, float32": sampling("f32")},
    ),
}
