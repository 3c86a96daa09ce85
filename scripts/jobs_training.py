"""Training steps and Hessian-vector products, beside PyTorch and JAX."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter

from jobs import COMPILED, MODEL, PEAK_MEMORY, Bench, Job, Row, Side
from measure import Figures, MeasureError

Flags = tuple[object, ...]

# Each program reads its own of these.
AVX2 = {
    "TRAIN_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
NEEDS = {"bf16": "avx512_bf16", "f32": ""}
PRECISIONS = {"bf16": "bf16", "f32": "float32"}


def rate(unit: str, per: int = 1) -> Row:
    return Row(f"{unit}/s", lambda figures: figures["items_per_s"] / per, True)


@dataclass(frozen=True)
class Step:
    """A step with clipping, in a real run. Pace is its steps for each of the large transformer's."""

    shape: Flags
    pace: int = 1
    data: Callable[[Bench], Flags] = lambda b: ("--data", b.data)
    peer_flags: Flags = ()
    dtype: str = "f32"
    opt: str = "adamw"
    env: Mapping[str, str] = field(default_factory=dict)

    def flags(self, b: Bench) -> Flags:
        return (*self.shape, "--dtype", self.dtype, "--opt", self.opt, "--steps", self.pace * b.steps)

    def ours(self, b: Bench) -> Figures:
        return b.train(*self.flags(b), *self.data(b), "--clip", 1, "--lr", 1e-4, env=self.env)

    def pytorch(self, *flags: object, env: Mapping[str, str] = {}) -> Side:
        return lambda b: b.peer("torch", *self.flags(b), *self.peer_flags, *flags, env={**self.env, **env})

    def job(self, title: str, *rows: Row, needs: str = "") -> Job:
        peers = {"PyTorch eager": self.pytorch(), COMPILED: self.pytorch("--compile", "default")}
        if self.pace >= 100:
            peers["PyTorch eager, one thread"] = self.pytorch(env=ONE_THREAD)
        return Job(f"{title}, {PRECISIONS[self.dtype]}", rows, self.ours, peers, needs or NEEDS[self.dtype])


def demo(_: Bench) -> Flags:
    return ("--data", "demo")


def beside_text(name: str) -> Callable[[Bench], Flags]:
    return lambda b: ("--data", b.data.parent / name)


def gpt2_tokens(b: Bench) -> Flags:
    return ("--data", b.data, "--tokenizer", b.data.parent / "gpt2-tokenizer")


def hessian_product(model: str, batch: int, unit: str) -> Job:
    """torch.compile has no second derivatives, so eager is PyTorch at its best."""
    shape = ("--job", "hvp", "--model", model, "--batch", batch, "--dtype", "f32")
    return Job(
        f"Hessian-vector product, `{model}`, batch {batch}",
        [rate(unit), PEAK_MEMORY],
        lambda b: b.ours("bench", *shape, "--device", "cpu", "--threads", b.threads),
        {"PyTorch eager": lambda b: b.peer("torch", *shape, "--steps", 1)},
    )


TARGET_BPB = 1.28
TARGET_BATCH = 8
FASTEST_TO_TARGET = f"--opt muon --batch {TARGET_BATCH} --steps 230 --schedule wsd --warmup 5% --min-lr 0".split()


def our_time_to_target(b: Bench) -> Figures:
    run = b.train("--data", b.data, *FASTEST_TO_TARGET, "--eval-every", 10**6)
    if run["val_bpb"] > TARGET_BPB:
        raise MeasureError(f"the run ended at {run['val_bpb']} bits per byte")
    tokens = run["steps"] * TARGET_BATCH * 256
    return {"adamw": tokens / run["items_per_s"], "muon": tokens / run["items_per_s"]}


def peer_time_to_target(b: Bench) -> Figures:
    """PyTorch's AdamW needs 300 steps. Its Muon is still at 1.34 after 120, which is counted as enough."""
    dtype = "bf16" if b.has("avx512_bf16") else "f32"

    def seconds(opt: str, steps: int) -> float:
        step = b.peer("torch", *MODEL, "--dtype", dtype, "--opt", opt, "--steps", 1)
        return steps * 16 * 256 / step["items_per_s"]

    return {"adamw": seconds("adamw", 300), "muon": seconds("muon", 120)}


TOKENS, IMAGES, ROWS = rate("tokens"), rate("images"), rate("rows")
LARGE, SMALL = ("--model", "tinystories-10m"), ("--model", "tinystories-1m")
CNN, TANH = ("--model", "cifar-cnn", "--batch", 128), ("--model", "tanh-net", "--batch", 512, "--dtype", "f32")
MAIN_TITLE, MNIST = "`tinystories-10m`, batch 16", ("--input", 1, 28, 28)
OPTIMIZERS = ("sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "amsgrad", "muon")

TRAINING_JOBS = {
    "bf16": Step(MODEL, dtype="bf16").job(MAIN_TITLE, TOKENS, PEAK_MEMORY),
    "f32": Step(MODEL).job(MAIN_TITLE, TOKENS, PEAK_MEMORY),
    # Without AVX-512 this would be the job above.
    "avx2": Step(MODEL, env=AVX2).job(f"{MAIN_TITLE}, held to AVX2", TOKENS, needs="avx512f"),
    "target": Job(
        f"Training `tinystories-10m` to {TARGET_BPB} bits per byte",
        [Row("seconds, against AdamW", itemgetter("adamw"), False), Row("against Muon", itemgetter("muon"), False)],
        our_time_to_target,
        {"PyTorch eager": peer_time_to_target},
        once=True,
    ),
    "cnn-bf16": Step(CNN, 4, demo, dtype="bf16").job("`cifar-cnn`, batch 128", IMAGES, PEAK_MEMORY),
    "cnn-f32": Step(CNN, 2, demo).job("`cifar-cnn`, batch 128", IMAGES, PEAK_MEMORY),
    "tanh": Step(TANH, 500, demo).job("`tanh-net`, AdamW", rate("steps", 512)),
    "tanh-jax": Job(
        "`tanh-net`, plain descent, float32",
        [rate("steps", 512)],
        lambda b: b.train(*TANH, "--lr", 0.1, "--steps", 5000 * b.steps, "--log-every", 100),
        {"JAX, one compiled loop": lambda b: b.peer("jax", "--batch", 512, "--steps", 5000 * b.steps)},
    ),
    "hvp": hessian_product("tinystories-10m", 8, "tokens"),
    "cnn-hvp": hessian_product("cifar-cnn", 128, "images"),
    "1m": Step((*SMALL, "--batch", 16), 4).job("`tinystories-1m`, batch 16", TOKENS),
    "batch-1": Step((*LARGE, "--batch", 1), 3).job("`tinystories-10m`, batch 1", TOKENS),
    "odd": Step((*LARGE, "--width", 200, "--heads", 4, "--context", 100, "--batch", 3), 6).job(
        "Width 200, context 100, batch 3", TOKENS
    ),
    "vocab": Step((*SMALL, "--batch", 3), 2, gpt2_tokens, ("--vocab", 50257)).job("50,257 tokens, batch 3", TOKENS),
    "cnn-28": Step(("--model", "cifar-cnn", "--batch", 50), 5, beside_text("mnist"), MNIST).job(
        "`cifar-cnn`, 28 x 28, batch 50", IMAGES
    ),
    "mlp": Step(
        ("--model", "mlp", "--layers", 2, "--width", 100, "--batch", 128), 150, beside_text("mnist"), MNIST
    ).job("`mlp` on MNIST, batch 128", IMAGES),
    "logreg": Step(
        ("--model", "logreg", "--batch", 128), 500, beside_text("a9a"), ("--input", 123, "--classes", 2)
    ).job("`logreg` on a9a, batch 128", ROWS),
    **{
        opt: Step((*SMALL, "--batch", 2), 10, opt=opt).job(f"`tinystories-1m`, batch 2, `{opt}`", TOKENS)
        for opt in OPTIMIZERS
    },
}
