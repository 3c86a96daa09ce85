"""The usual Python libraries reading data or drawing a run. Prints one JSON line, whose time leaves out imports."""

import argparse
import gzip
import io
import json
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_svmlight_files


def csv(folder: Path) -> object:
    parts = [pd.read_csv(folder / name, header=None, comment="|") for name in ("adult.data", "adult.test")]
    return pd.get_dummies(pd.concat(parts)).to_numpy(np.float32)


def libsvm(folder: Path) -> object:
    return load_svmlight_files(sorted(folder.iterdir()))


def pixels(folder: Path) -> object:
    """IDX files or CIFAR batches, and the statistics that normalize them."""
    arrays = [np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8) for path in folder.glob("*.gz")]
    largest = max(arrays, key=len)
    return arrays, largest.mean(dtype=np.float32), largest.std(dtype=np.float32)


def jpeg(archive: Path) -> object:
    with tarfile.open(archive, "r|gz") as members:
        files = [file.read() for member in members if (file := members.extractfile(member))]
    with ThreadPoolExecutor() as pool:
        return np.stack(list(pool.map(lambda file: np.asarray(Image.open(io.BytesIO(file))), files)))


def report(run: Path) -> object:
    rows = pd.read_json(run / "metrics.jsonl", lines=True).set_index("step")
    figure, page = Figure(), io.StringIO()
    for axes, name in zip(figure.subplots(3), ("loss", "lr", "grad_norm"), strict=True):
        axes.semilogy(rows[name])
    figure.savefig(page, format="svg")
    return page


def main() -> None:
    jobs = {job.__name__: job for job in (csv, libsvm, pixels, jpeg, report)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("path", type=Path)
    args = parser.parse_args()
    began = time.perf_counter()
    jobs[args.job](args.path)
    print(json.dumps({"seconds": time.perf_counter() - began}))


if __name__ == "__main__":
    main()
