"""Runs the programs of a gpu-check bundle, within a stage's time."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

PASSED, FAILED, MISSED, NOT_RUN = "passed", "FAILED", "MISSED", "not run"


class Failure(Exception):
    """A program failed, or gave a wrong result."""


@dataclass(frozen=True)
class Outcome:
    result: str
    detail: str = ""


Check = Callable[[], Outcome]


@dataclass(frozen=True)
class Card:
    about: str
    libraries: str
    dtypes: list[str]  # the default first

    @property
    def simulated(self) -> bool:
        return "Host driver" in self.about


@dataclass
class Machine:
    bundle: Path
    out: Path
    python: str
    stage: str = ""
    deadline: float = 0

    def begin(self, stage: str, seconds: float) -> None:
        self.stage, self.deadline = stage, time.monotonic() + seconds
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    @property
    def folder(self) -> Path:
        """Where the stage keeps its log and its runs."""
        return self.out / f"stage-{self.stage}"

    def run(self, *command: object, env: Mapping[str, str] = {}) -> str:
        """Returns the command's standard output. Both outputs go to the log."""
        words = [str(word) for word in command]
        env = {**os.environ, "TRAIN_CACHE": str(self.out / "cache"), **env}
        with (self.folder / "log.txt").open("a+") as log, tempfile.TemporaryFile("w+") as stdout:
            print("$", shlex.join(words), file=log, flush=True)
            start = log.tell()
            process = subprocess.Popen(words, env=env, stdout=stdout, stderr=log, start_new_session=True)
            try:
                status = f"exit status {process.wait(max(0, self.deadline - time.monotonic()))}"
            except subprocess.TimeoutExpired:
                status = "the stage ran out of time"
            finally:
                with contextlib.suppress(ProcessLookupError):  # PyTorch's compiler leaves workers behind
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            stdout.seek(0)
            output = stdout.read()
            print(output, file=log)
            if process.returncode:
                log.seek(start)
                raise Failure(f"{status}: {telling_line(log.read())}")
        return output

    def train(self, *args: object) -> Any:
        return json.loads(self.run(self.bundle / "train", *args, "--json"))

    def test(self, package: str, *flags: str) -> list[str]:
        """Runs a package's tests, and returns the names of those that passed."""
        return re.findall(r"--- PASS: (\S+)", self.run(self.bundle / f"{package}.test", "-test.v", *flags))

    @cached_property
    def card(self) -> Card:
        found = next(d for d in self.train("devices")["devices"] if d["device"].startswith("cuda"))
        if not found["available"]:
            raise Failure(f"there is no GPU to check: {found['about']}")
        return Card(found["about"], found["libraries"], found["dtypes"])


def telling_line(output: str) -> str:
    """The first failed test, or else the last line."""
    lines = output.strip().splitlines() or [""]
    return next((line for line in lines if "--- FAIL" in line), lines[-1]).strip()[:300]
