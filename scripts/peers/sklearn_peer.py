"""scikit-learn fitting a linear model to within 1e-8 of its optimum. Prints one JSON line.

Each solver gets the loosest tolerance that reaches that accuracy, and the fastest solver counts.
Reading the data, and putting it in the layout that a solver prefers, are not timed.
"""

import argparse
import json
import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

ACCURACY = 1e-8
TOLERANCES = [10 ** (-k / 4) for k in range(4, 57)]
MANY = 100_000
Solver = Callable[[float], Any]


def generate(kind: str, path: Path, scale: int) -> None:
    """Writes one of the generated problems: the sparse one as LIBSVM, the dense ones as CSV."""
    rng = np.random.default_rng(0)
    x: Any
    if kind == "wide":  # like text: a few common words and many rare ones
        rows, columns, words = 20_000 * scale, 100_000, 50
        chances = 1 / (10 + np.arange(columns))
        drawn = rng.choice(columns, rows * words, p=chances / chances.sum()).astype(np.int32)
        starts = np.arange(0, rows * words + 1, words, dtype=np.int32)
        x = sparse.csr_matrix((rng.uniform(0.5, 1.5, rows * words), drawn, starts), (rows, columns))
        x.sum_duplicates()
        x = normalize(x)
        y = np.sign(x @ rng.normal(size=columns) + 0.3 * rng.normal(size=rows))
        dump_svmlight_file(x, y, str(path), zero_based=False)
    else:  # each column is correlated with the one before
        rows, columns = (10_000 * scale, 300) if kind == "dense" else (1_000 * scale, 3_000)
        x = rng.normal(size=(columns, rows))
        for j in range(1, columns):
            x[j] = 0.6 * x[j - 1] + 0.8 * x[j]
        x = x.T.round(4)
        truth = rng.normal(size=columns) * (rng.random(columns) < (1 if kind == "dense" else 0.02))
        y = 2 * x @ truth / np.linalg.norm(truth) + rng.normal(size=rows)
        np.savetxt(path, np.column_stack([x, np.sign(y) if kind == "dense" else y]), "%.4f", ",")


def solvers(args: argparse.Namespace, rows: int, columns: int) -> dict[str, Solver]:
    strength = args.l1 + args.l2
    shared = {"fit_intercept": False, "max_iter": MANY, "random_state": 0}
    cost, share = 1 / (rows * strength), args.l1 / strength
    narrow = columns <= 5000

    def logistic(name: str, **more: object) -> Solver:
        return lambda tol: LogisticRegression(C=cost, l1_ratio=share, solver=name, tol=tol, **shared, **more)

    def ridge(name: str) -> Solver:
        return lambda tol: Ridge(rows * args.l2, solver=name, tol=tol, **shared)

    def descent(**more: object) -> Solver:
        return lambda tol: ElasticNet(strength, l1_ratio=share, tol=tol, copy_X=False, **shared, **more)

    if args.loss == "hinge":
        return {"liblinear": lambda tol: LinearSVC(C=cost, loss="hinge", tol=tol, **shared)}
    if args.loss == "squared" and args.l1:
        gram = {"cd, Gram": descent(precompute=True)} if narrow and rows > columns else {}
        return {**gram, "cd, random": descent(selection="random"), "cd": descent()}
    if args.loss == "squared":
        return {name: ridge(name) for name in ("cholesky", "sparse_cg", "lsqr")[not narrow :]}
    if args.l1:
        return {name: logistic(name) for name in ("saga", "liblinear")[: 1 + (share == 1)]}
    # The likely winners come first, so that the others are given up early.
    dual = {"liblinear, dual": logistic("liblinear", dual=True)}
    names = ("newton-cholesky", "lbfgs", "newton-cg", "liblinear", "saga", "sag")
    primal = {name: logistic(name) for name in names[not narrow :]}
    return primal | dual if narrow else dual | primal


def objective(args: argparse.Namespace, z: Any, y: Any, w: Any) -> float:
    losses = {"logistic": np.logaddexp(0, -y * z), "squared": (z - y) ** 2 / 2, "hinge": np.maximum(0, 1 - y * z)}
    return float(losses[args.loss].mean() + args.l2 / 2 * w @ w + args.l1 * np.abs(w).sum())


def race(args: argparse.Namespace) -> dict[str, object]:
    by_columns = args.loss == "squared" and args.l1
    x: Any
    if args.data.suffix == ".csv":
        table = np.loadtxt(args.data, delimiter=",")
        x, y = table[:, :-1].copy(order="F" if by_columns else "C"), table[:, -1].copy()
    else:
        x, y = load_svmlight_file(str(args.data), zero_based=False)
        x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
        if by_columns:  # only a dense matrix gets a Gram matrix
            x = x.toarray(order="F") if x.nnz > math.prod(x.shape) / 10 else x.tocsc()

    def fit(model: Any) -> tuple[float, float]:
        began = time.perf_counter()
        w = model.fit(x, y).coef_.ravel()
        return time.perf_counter() - began, objective(args, x @ w, y, w)

    times: dict[str, float] = {}
    reached: dict[str, float] = {}
    for name, solver in solvers(args, *x.shape).items():
        for tol in TOLERANCES:
            seconds, value = fit(solver(tol))
            if value <= args.optimum + ACCURACY:
                times[name], reached[name] = min(seconds, *(fit(solver(tol))[0] for _ in range(2))), value
                break
            if seconds > 2 * min(times.values(), default=math.inf) + 0.05:
                break  # it has lost already
    if not times:
        raise SystemExit(f"no solver came within {ACCURACY} of {args.optimum}")
    best = min(times, key=times.__getitem__)
    return {"seconds": times[best], "objective": reached[best], "solver": best, "solvers": times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a LIBSVM file, or a .csv of numbers")
    parser.add_argument("--generate", choices=("wide", "dense", "lasso"), help="write the file, and fit nothing")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the generated rows")
    parser.add_argument("--loss", choices=("logistic", "squared", "hinge"), default="logistic")
    parser.add_argument("--l1", type=float, default=0)
    parser.add_argument("--l2", type=float, default=0)
    parser.add_argument("--optimum", type=float, help="the least value of the objective")
    args = parser.parse_args()
    if args.generate:
        generate(args.generate, args.data, args.scale)
        print(json.dumps({"bytes": args.data.stat().st_size}))
        return
    if args.optimum is None or args.l1 + args.l2 <= 0:
        parser.error("give --optimum, and --l1 or --l2")
    warnings.simplefilter("ignore")
    print(json.dumps(race(args)))


if __name__ == "__main__":
    main()
