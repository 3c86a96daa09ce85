"""Runs a command that prints JSON, and adds what can be measured from outside."""

import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

Figures = dict[str, float]


class MeasureError(Exception):
    """A command failed, or did not report what was asked of it."""


def measure(command: Sequence[object], env: Mapping[str, str], first_output: Path | None = None) -> Figures:
    """The numbers in the command's JSON object, with three more.

    `peak_mb` is the peak resident memory. `wall_seconds` runs from the launch to the exit, and
    `launch_seconds` until the file `first_output`, or else standard output, is no longer empty.
    """
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        watched = first_output or Path(stdout.name)
        began = time.perf_counter()
        launch_seconds = None
        with subprocess.Popen(words, env={**os.environ, **env}, stdout=stdout, stderr=stderr) as process:
            while True:
                ended, status, usage = os.wait4(process.pid, os.WNOHANG if launch_seconds is None else 0)
                if launch_seconds is None and watched.exists() and watched.stat().st_size:
                    launch_seconds = time.perf_counter() - began
                if ended:
                    break
                # Wake often only while the time is short, so as not to disturb a long measurement.
                time.sleep(max(0.002, (time.perf_counter() - began) / 200))
            wall_seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode or launch_seconds is None:
            stderr.seek(0)
            problem = f"exited with status {process.returncode}" if process.returncode else f"wrote no {watched.name}"
            raise MeasureError(f"{shlex.join(words)} {problem}:\n{stderr.read()[-2000:].decode(errors='replace')}")
        try:
            printed = json.loads(Path(stdout.name).read_bytes())
        except ValueError as error:
            raise MeasureError(f"{shlex.join(words)} printed no JSON: {error}") from error
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    numbers = {key: float(value) for key, value in printed.items() if isinstance(value, int | float)}
    return {**numbers, "peak_mb": peak_bytes / 1e6, "launch_seconds": launch_seconds, "wall_seconds": wall_seconds}


def processor() -> dict[str, str]:
    """The fields of /proc/cpuinfo, where there is one."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def hardware() -> str:
    fields = processor()
    name = fields.get("model name") or platform.processor()
    flags = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in fields.get("flags", "").split()]
    return f"{name} ({', '.join([platform.machine(), *flags])}), {platform.system()}"


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
