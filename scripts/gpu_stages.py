"""The stages of gpu-check. Each yields named checks."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from gpu_machine import MISSED, NOT_RUN, PASSED, Check, Failure, Machine, Outcome

Checks = Iterator[tuple[str, Check]]

BINDINGS = ("driver", "cublaslt", "hostdriver")
TESTED_PACKAGES = ("./cuda", *(f"./cuda/internal/{name}" for name in BINDINGS))

# Each model's sizes on a GPU, and on the host driver. The CPU has to repeat each run, so batches are small.
TINY_TEXT = "--layers 1 --width 32 --heads 2 --context 16 --vocab 300 --batch 2"
MODELS = {
    "tinystories-10m": ("--batch 4", TINY_TEXT),
    "tinystories-1m": ("", TINY_TEXT),
    "cifar-cnn": ("--batch 32", "--batch 2"),
    "tanh-net": ("", ""),
    "mlp": ("", "--batch 8 --width 16"),
    "logreg": ("", ""),
    "gcn": ("", "--nodes 200 --edges 800"),
    "gan": ("", "--batch 16 --width 8"),
}
GAME = "gan"  # It has two losses, so it has no sharpness and no loss scaling.
# The other models train with their defaults.
METHODS = {"tinystories-1m": "--opt muon --dropout 0.1", "cifar-cnn": "--opt momentum --lr 0.003"}
STEPS = 6
# The largest difference from the CPU's float32, as a share of the first loss or of the sharpness.
LOSS_TOLERANCE = {"f32": 1e-3, "f16": 5e-3, "bf16": 1e-2}
SHARPNESS_TOLERANCE = 1e-2

PEER_MODES = {"eager": "off", "compiled": "default", "CUDA graphs": "reduce-overhead"}
NO_GPU = Outcome(NOT_RUN, "no GPU")


def tests(m: Machine, package: str, *flags: str, wanted: str = "") -> Outcome:
    passed = [name for name in m.test(package, *flags) if wanted in name]
    if not passed:
        raise Failure("no test ran")
    return Outcome(PASSED, f"{len(passed)} tests")


def bindings(m: Machine) -> Checks:
    for package in BINDINGS:
        yield package, partial(tests, m, package, "-test.skip", "MatchesTheHeader")
    yield "device", partial(tests, m, "cuda", "-test.skip", "Conformance|Reference|Compiles")
    yield "reference networks", partial(tests, m, "cuda", "-test.run", "Reference", wanted="/")


def conformance(dtype: str, m: Machine) -> Checks:
    if dtype in m.card.dtypes:
        yield dtype, partial(tests, m, "cuda", "-test.run", f"Conformance/^sm_[0-9]+,{dtype}$", wanted=f",{dtype}/")
    else:
        yield dtype, lambda: Outcome(NOT_RUN, "the card lacks it")


def shape(m: Machine, model: str) -> list[str]:
    return ["--model", model, *MODELS[model][m.card.simulated].split()]


def training_flags(m: Machine, model: str, name: str, steps: int = STEPS, probe_every: int = 0) -> list[object]:
    measuring = ("--log-every", 1, "--eval-every", 0, "--sharpness-every", probe_every)
    job = (*shape(m, model), *METHODS.get(model, "").split(), "--data", "demo", "--steps", steps)
    return [*job, *measuring, "--out", m.folder / f"{model}-{name}"]


def narrowest(m: Machine, model: str) -> str:
    return "f32" if model == GAME else m.card.dtypes[0]


def metric(run: Path, name: str) -> list[float]:
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return [row[name] for row in rows if name in row]


def agree(found: list[float], expected: list[float], tolerance: float) -> Outcome:
    gaps = [abs(x - expected[i]) / abs(expected[0]) for i, x in enumerate(found[: len(expected)])]
    if len(found) != len(expected) or not all(gap <= tolerance for gap in gaps):
        raise Failure(f"got {found}, expected {expected}")
    return Outcome(PASSED, f"largest difference {max(gaps):.1e}, of {tolerance:.0e} allowed")


def training(m: Machine) -> Checks:
    @cache
    def losses(model: str, device: str, dtype: str) -> list[float]:
        summary = m.train(*training_flags(m, model, f"{device}-{dtype}"), "--device", device, "--dtype", dtype)
        return metric(Path(summary["out"]), "loss")

    def check(model: str, dtype: str) -> Outcome:
        return agree(losses(model, "cuda", dtype), losses(model, "cpu", "f32"), LOSS_TOLERANCE[dtype])

    for model in MODELS:
        for dtype in dict.fromkeys(("f32", narrowest(m, model))):
            yield f"{model}, {dtype}, against the CPU", partial(check, model, dtype)


def resume(m: Machine) -> Checks:
    def trained(model: str, dtype: str, *devices: str) -> Path:
        """A run that each device takes two steps further, and the last one finishes."""
        flags = training_flags(m, model, "-".join((dtype, *devices)))
        run = Path(str(flags[-1]))
        for turn, device in enumerate(devices, 1):
            pause = ("--stop-after", 2 * turn) if turn < len(devices) else ()
            m.train(*(flags if turn == 1 else ("resume", run)), "--device", device, "--dtype", dtype, *pause)
        return run

    def exact(model: str) -> Outcome:
        whole, resumed = (trained(model, narrowest(m, model), *["cuda"] * turns) for turns in (1, 2))
        if (whole / "model.safetensors").read_bytes() != (resumed / "model.safetensors").read_bytes():
            raise Failure("the weights differ from those of an unbroken run")
        return Outcome(PASSED, "the same weights, bit for bit")

    def moved(model: str) -> Outcome:
        found, expected = trained(model, "f32", "cuda", "cpu", "cuda"), trained(model, "f32", "cpu")
        return agree(metric(found, "loss"), metric(expected, "loss"), LOSS_TOLERANCE["f32"])

    for model in MODELS:
        yield model, partial(exact, model)
    yield "GPU to CPU to GPU", partial(moved, "tinystories-1m")


def probe(m: Machine) -> Checks:
    def first_sharpness(model: str, device: str) -> list[float]:
        flags = training_flags(m, model, device, steps=0, probe_every=1)
        summary = m.train(*flags, "--sharpness-batch", 2, "--device", device, "--dtype", "f32")
        return metric(Path(summary["out"]), "sharpness")

    def check(model: str) -> Outcome:
        return agree(first_sharpness(model, "cuda"), first_sharpness(model, "cpu"), SHARPNESS_TOLERANCE)

    for model in (model for model in MODELS if model != GAME):
        yield f"{model}, against the CPU", partial(check, model)


def sanitizer(m: Machine) -> Checks:
    folders = [os.environ["PATH"], f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin"]
    program = shutil.which("compute-sanitizer", path=os.pathsep.join(folders))

    def check(tool: str, model: str) -> Outcome:
        train = (m.bundle / "train", *training_flags(m, model, tool, steps=1), "--device", "cuda")
        if m.card.simulated:
            m.run(*train, env={"HOST_DRIVER_DEVICES": "sm_80,checked"})
            return Outcome(PASSED, "the host driver's own checks, not compute-sanitizer")
        if not program:
            return Outcome(NOT_RUN, "compute-sanitizer is not on PATH (conda-forge has it as cuda-sanitizer-api)")
        # cuBLASLt's own kernels are left out: they are slow under the tools, and some are reported wrongly.
        only_ours = [f"--kernel-name-exclude=kns={part}" for part in ("gemm", "gemv", "cutlass", "nvjet", "cublas")]
        m.run(program, "--tool", tool, "--error-exitcode", 1, "--report-api-errors", "no", *only_ours, *train)
        return Outcome(PASSED)

    for tool in ("checked",) if m.card.simulated else ("memcheck", "synccheck", "racecheck"):
        for model in ("tinystories-1m", "cifar-cnn"):
            yield f"{tool}, {model}", partial(check, tool, model)


def bench_flags(m: Machine, model: str, batch: int) -> list[object]:
    sizes = [*shape(m, model), "--steps", 1] if m.card.simulated else ["--model", model, "--batch", batch]
    return ["bench", *sizes, "--device", "cuda"]


def profile(m: Machine) -> Checks:
    def check(model: str, batch: int) -> Outcome:
        entries = m.train(*bench_flags(m, model, batch), "--profile")["profile"]
        launches = f"{sum(entry['calls'] for entry in entries)} launches"
        if m.card.simulated:
            return Outcome(PASSED, launches)
        slowest = "; ".join(f"{entry['name']} {1e3 * entry['seconds']:.2f} ms" for entry in entries[:3])
        return Outcome(PASSED, f"{launches}, all in the log. Slowest: {slowest}")

    for model, batch in {"tinystories-10m": 16, "cifar-cnn": 128}.items():
        yield model, partial(check, model, batch)


def speed(batch: int, m: Machine) -> Checks:
    model, rates = "tinystories-10m", {}

    def ours() -> Outcome:
        rate = m.train(*bench_flags(m, model, batch))["items_per_s"]
        if m.card.simulated:
            return NO_GPU
        rates["ours"] = rate
        return Outcome(PASSED, f"{rate:,.0f} tokens/s in {m.card.dtypes[0]}")

    def peer(name: str) -> Outcome:
        flags = ("--model", model, "--batch", batch, "--dtype", m.card.dtypes[0], "--steps", max(25, 3200 // batch))
        output = m.run(m.python, m.bundle / "torch_peer.py", *flags, "--device", "cuda", "--compile", PEER_MODES[name])
        rates[name] = json.loads(output.splitlines()[-1])["items_per_s"]
        return Outcome(PASSED, f"{rates[name]:,.0f} tokens/s")

    def ahead(factor: int, *peers: str) -> Outcome:
        if missing := [name for name in ("ours", *peers) if name not in rates]:
            return Outcome(NOT_RUN, f"no figure for: {', '.join(missing)}")
        ratio = rates["ours"] / max(rates[name] for name in peers)
        return Outcome(PASSED if ratio >= factor else MISSED, f"{ratio:.2f}x")

    yield "Thalweg", ours
    if m.card.simulated:
        return
    for name in PEER_MODES:
        yield f"PyTorch {name}", partial(peer, name)
    yield "ahead of PyTorch's best", partial(ahead, 1, *PEER_MODES)
    if batch == 16:
        yield "twice PyTorch compiled", partial(ahead, 2, "compiled")


STAGES: dict[str, Callable[[Machine], Checks]] = {
    "bindings": bindings,
    **{f"conformance-{dtype}": partial(conformance, dtype) for dtype in ("bf16", "f16", "f32", "f64")},
    "sanitizer": sanitizer,
    "training": training,
    "resume": resume,
    "probe": probe,
    "profile": profile,
    **{f"batch-{batch}": partial(speed, batch) for batch in (8, 16, 64, 256)},
}
