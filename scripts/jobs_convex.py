"""train solve beside scikit-learn: the seconds that each needs to come within 1e-8 of the optimum."""

from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from pathlib import Path

from jobs import Bench, Job, Row
from measure import Figures, MeasureError

ACCURACY = 1e-8
TOLERANCES = [10 ** (-k / 4) for k in range(14, 49)]


@cache
def table(b: Bench, name: str) -> Path:
    """a9a lies beside the text; the others are generated."""
    if name == "a9a":
        return b.data.parent / "a9a" / "a9a"
    path = b.scratch / ("wide.svm" if name == "wide" else f"{name}.csv")
    b.peer("sklearn", "--generate", name, "--data", path)
    return path


@cache
def optimum(b: Bench, *flags: object) -> float:
    """A lower bound on the objective, proved by the duality gap."""
    found = b.ours("solve", *flags, "--tol", 1e-12)
    if found["duality_gap"] > ACCURACY / 10:
        raise MeasureError(f"the optimum is known only to {found['duality_gap']}")
    return found["objective"] - found["duality_gap"]


@dataclass(frozen=True)
class Fit:
    data: str
    loss: str
    l1: float = 0
    l2: float = 0

    def flags(self, b: Bench) -> tuple[object, ...]:
        return ("--data", table(b, self.data), "--loss", self.loss, "--l1", self.l1, "--l2", self.l2)

    def ours(self, b: Bench) -> Figures:
        """As for the peer: the best of three, at the loosest tolerance that is accurate enough."""
        for tol in TOLERANCES:
            found = b.ours("solve", *self.flags(b), "--tol", tol)
            if found["objective"] <= optimum(b, *self.flags(b)) + ACCURACY:
                again = [b.ours("solve", *self.flags(b), "--tol", tol) for _ in range(2)]
                return min(found, *again, key=itemgetter("seconds"))
        raise MeasureError(f"no tolerance came within {ACCURACY} of the optimum")

    def peer(self, b: Bench) -> Figures:
        return b.peer("sklearn", *self.flags(b), "--optimum", optimum(b, *self.flags(b)))

    def job(self, title: str) -> Job:
        milliseconds = Row("ms to 1e-8", lambda figures: 1000 * figures["seconds"], False)
        return Job(title, [milliseconds], self.ours, {"scikit-learn, its fastest solver": self.peer})


CONVEX_JOBS = {
    "a9a": Fit("a9a", "logistic", l2=1e-4).job("Logistic regression on a9a"),
    "wide": Fit("wide", "logistic", l2=1e-5).job("Logistic regression, sparse, 20,000 x 100,000"),
    "dense": Fit("dense", "logistic", l2=1e-4).job("Logistic regression, dense, 10,000 x 300"),
    "ridge": Fit("dense", "squared", l2=1e-4).job("Ridge, dense, 10,000 x 300"),
    "lasso": Fit("lasso", "squared", l1=0.04).job("LASSO, dense, 1,000 x 3,000"),
    "wide-lasso": Fit("wide", "squared", l1=1e-4).job("LASSO, sparse, 20,000 x 100,000"),
    "a9a-lasso": Fit("a9a", "squared", l1=1e-3).job("LASSO on a9a"),
    "svm": Fit("a9a", "hinge", l2=1e-4).job("SVM on a9a"),
}
