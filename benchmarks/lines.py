"""A line of the table: a figure beside its target."""

from typing import NamedTuple


class Line(NamedTuple):
    work: str
    reference: str
    silo: str
    result: str
    target: str
    is_met: bool


def _time(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.2 else f"{value * 1000:.{0 if value >= 0.01 else 2}f} ms"


def faster(work: str, peer: float, ours: float, target: float, name: str = "Inspect") -> Line:
    ratio = f"{peer / ours:.1f}× faster" if ours <= peer else f"{ours / peer:.2f}× as long"
    return Line(work, f"{name} {_time(peer)}", _time(ours), ratio, f"{target}× faster", peer / ours >= target)


def within(work: str, name: str, base: float, ours: float, target: float) -> Line:
    return Line(
        work, f"{name} {_time(base)}", _time(ours), f"{ours / base:.2f}×", f"at most {target}×", ours / base <= target
    )


def under(work: str, reference: str, ours: float, target: float, unit: str) -> Line:
    return Line(work, reference, f"{ours:.0f} {unit}", "", f"under {target} {unit}", ours < target)
