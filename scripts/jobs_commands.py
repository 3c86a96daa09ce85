"""Whole commands. Ours are timed from launch to exit. Only `launch` counts the start and imports of a peer."""

import tempfile
from collections.abc import Callable
from functools import cache
from operator import itemgetter
from pathlib import Path

from jobs import MODEL, Bench, Job, Row, Side
from measure import Figures

VOCAB = ("--vocab", 4096)
SAMPLE = ("--prompt", "Once upon a time", "--tokens", 240, "--top-k", 40)
ONE_SEQUENCE = ("--model", "tinystories-10m", "--batch", 1)
SECONDS = Row("seconds", itemgetter("seconds"), False)
TOKENS = Row("tokens/s", itemgetter("items_per_s"), True)


def whole(figures: Figures) -> Figures:
    return {"seconds": figures["wall_seconds"]}


def pytorch(*flags: object) -> Side:
    return lambda b: b.peer("torch", *flags, "--dtype", "bf16" if b.has("avx512_bf16") else "f32")


def prepare(b: Bench, *flags: object) -> Figures:
    """On an empty cache."""
    with tempfile.TemporaryDirectory(dir=b.scratch) as folder:
        return b.ours("data", "prepare", *flags, env={"TRAIN_CACHE": folder})


def reader(title: str, name: str, model: str, job: str, peer: str) -> Job:
    return Job(
        f"Reading {title}",
        [SECONDS],
        lambda b: whole(prepare(b, "--model", model, "--data", b.data.parent / name)),
        {peer: lambda b: b.peer("files", job, b.data.parent / name)},
    )


def evaluate(b: Bench) -> Figures:
    text = b.scratch / "held-out.txt"
    text.write_text(next(b.data.glob("*valid*.txt")).read_text(encoding="utf-8")[:150_000], encoding="utf-8")
    found = b.ours("eval", b.prepared_run, "--data", text)
    return {"items_per_s": found["tokens"] / found["wall_seconds"]}


def probe(b: Bench) -> Figures:
    found = b.ours("probe", b.prepared_run, "--sharpness-batch", 1, "--top", 1, "--products", 12)
    return {"items_per_s": 256 * found["products"] / found["wall_seconds"]}


def save_every_step(b: Bench) -> Figures:
    found = b.train(*ONE_SEQUENCE, "--data", b.data, "--steps", 20, "--save-every", 1)
    return {"items_per_s": 256 * found["steps"] / found["wall_seconds"]}


TRIALS, TRIAL_STEPS = 100, 200


def sweep(b: Bench) -> Figures:
    with tempfile.TemporaryDirectory(dir=b.scratch) as folder:
        spec = Path(folder, "spec.toml")
        spec.write_text(
            f'method = "random"\ntrials = {TRIALS}\nmetric = "loss"\n'
            f'[base]\nmodel = "tanh-net"\nopt = "adamw"\nclip = 1\nsteps = {TRIAL_STEPS}\nsharpness-every = 0\n'
            "[space]\nlr = { min = 1e-4, max = 1e-1, log = true }\n"
        )
        return whole(b.ours("sweep", spec, "--out", Path(folder, "sweep")))


def peer_sweep(b: Bench) -> Figures:
    """The steps alone, as if a process on each core shared them at no cost."""
    step = b.peer("torch", "--model", "tanh-net", "--batch", 512, "--steps", 2000, env={"OMP_NUM_THREADS": "1"})
    return {"seconds": TRIALS * TRIAL_STEPS * 512 / step["items_per_s"] / b.threads}


@cache
def long_run(b: Bench) -> Path:
    b.train_into(b.scratch / "long", "--model", "tanh-net", "--lr", 0.1, "--steps", 20_000, "--log-every", 1)
    return b.scratch / "long"


def sampling(dtype: str) -> Callable[[Bench], Figures]:
    return lambda b: b.peer("transformers", b.export, *SAMPLE, "--dtype", dtype)


COMMAND_JOBS = {
    "launch": Job(
        "Launch to the first row of metrics",
        [Row("seconds", itemgetter("launch_seconds"), False)],
        lambda b: b.train(*b.text, "--steps", 1, "--log-every", 1),
        {"PyTorch eager": pytorch(*MODEL, "--steps", 0)},
    ),
    "eval": Job(
        "Evaluating 150 kB of text",
        [TOKENS],
        evaluate,
        {"PyTorch eager": pytorch(*MODEL, "--job", "eval", "--steps", 1)},
    ),
    "sample": Job(
        "Sampling from `tinystories-10m`",
        [Row("tokens/s", itemgetter("tokens_per_s"), True)],
        lambda b: b.ours("sample", b.prepared_run, *SAMPLE),
        {"transformers, bf16": sampling("bf16"), "transformers, float32": sampling("f32")},
    ),
    "probe": Job(
        "`train probe` on one sequence",
        [TOKENS],
        probe,
        {"PyTorch, the products alone": lambda b: b.peer("torch", *ONE_SEQUENCE, "--job", "hvp", "--steps", 5)},
    ),
    "save": Job(
        "A checkpoint after every step of batch 1",
        [TOKENS],
        save_every_step,
        {"PyTorch eager": pytorch(*ONE_SEQUENCE, "--job", "save", "--steps", 10)},
    ),
    "bpe": Job(
        "BPE of 4,096",
        [
            Row("seconds to learn", itemgetter("tokenizer_seconds"), False),
            Row("MB/s encoded", lambda figures: figures["bytes"] / 1e6 / figures["encode_seconds"], True),
        ],
        lambda b: prepare(b, "--data", b.data, *VOCAB),
        {"tokenizers": lambda b: b.peer("tokenizers", "--data", b.data, *VOCAB)},
    ),
    "csv": reader("Adult, CSV", "adult", "logreg", "csv", "pandas"),
    "libsvm": reader("a9a, LIBSVM", "a9a", "logreg", "libsvm", "scikit-learn"),
    "idx": reader("MNIST, gzipped IDX", "mnist", "mlp", "pixels", "NumPy"),
    "cifar": reader("gzipped CIFAR batches", "cifar10", "cifar-cnn", "pixels", "NumPy"),
    "jpeg": reader("50,000 JPEG images", "cifar10-train-jpeg.tar.gz", "cifar-cnn", "jpeg", "Pillow"),
    "sweep": Job(f"A sweep of {TRIALS} `tanh-net` runs", [SECONDS], sweep, {"PyTorch, the steps alone": peer_sweep}),
    "report": Job(
        "The page of a 20,000-step run",
        [SECONDS],
        lambda b: whole(b.ours("report", long_run(b), "--out", b.scratch / "report.html")),
        {"pandas and Matplotlib": lambda b: b.peer("files", "report", long_run(b))},
    ),
}
