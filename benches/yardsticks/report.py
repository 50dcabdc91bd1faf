"""The tables and the chart of the yardsticks' times."""

from dataclasses import dataclass
from math import log2
from statistics import geometric_mean, median


@dataclass
class ModeTimes:
    """The best seconds seen."""

    name: str
    loss: float
    enzyme: float
    zymase: float
    in_pass: float


@dataclass
class Times(ModeTimes):
    hand: float
    fast: float
    rust_loss: float
    rust: float


def with_summary(lines: list[str], summary: dict[str, float]) -> str:
    rows = (f"| {what} | {figure:.2f} |" for what, figure in summary.items())
    return "\n".join([*lines, "", "| | |", "|---|---|", *rows])


def mode_table(rows: list[ModeTimes]) -> str:
    lines = ["| | Enzyme | Zymase | Over Enzyme | Pass |", "|---" * 5 + "|"]
    over_enzyme = [row.enzyme / row.zymase for row in rows]
    for row, ratio in zip(rows, over_enzyme):
        times = f"{1e3 * row.enzyme:.2f} | {1e3 * row.zymase:.2f}"
        lines.append(f"| {row.name} | {times} | {ratio:.2f} | {1e3 * row.in_pass:.0f} |")
    summary = {
        "Speed over Enzyme, geometric mean": geometric_mean(over_enzyme),
        "Speed over Enzyme, median": median(over_enzyme),
        "Speed over Enzyme, least": min(over_enzyme),
    }
    return with_summary(lines, summary)


def table(rows: list[Times]) -> str:
    lines = [
        "| | Loss | Enzyme | By hand | Zymase | Fast math | Over Enzyme | Over hand | C: over loss | Rust: over loss | Pass |",
        "|---" * 11 + "|",
    ]
    for row in rows:
        times = [f"{1e3 * seconds:.1f}" for seconds in (row.loss, row.enzyme, row.hand, row.zymase, row.fast)]
        ratios = [row.enzyme / row.zymase, row.hand / row.zymase, row.zymase / row.loss, row.rust / row.rust_loss]
        cells = [row.name, *times, *(f"{ratio:.2f}" for ratio in ratios), f"{1e3 * row.in_pass:.0f}"]
        lines.append(f"| {' | '.join(cells)} |")

    over_enzyme = [row.enzyme / row.zymase for row in rows]
    flat = [row.enzyme / row.zymase for row in rows if row.name != "determinant"] or over_enzyme
    summary = {
        "Speed over Enzyme, geometric mean": geometric_mean(over_enzyme),
        "The same without `determinant`": geometric_mean(flat),
        "Speed over Enzyme, median": median(over_enzyme),
        "Speed over Enzyme, least": min(over_enzyme),
        "Speed over hand-written, geometric mean": geometric_mean(row.hand / row.zymase for row in rows),
        "Rust, gradient over loss, geometric mean": geometric_mean(row.rust / row.rust_loss for row in rows),
        "That ratio over C's, greatest": max(row.rust / row.rust_loss / (row.zymase / row.loss) for row in rows),
        "Speed with fast math over without, geometric mean": geometric_mean(row.zymase / row.fast for row in rows),
    }
    return with_summary(lines, summary)


SERIES = {"Enzyme": "#b0b0b0", "By hand": "#5b8db8", "Zymase": "#d9642c"}
LEFT, TOP, BAR, GAP, DOUBLING = 100, 50, 9, 10, 95


def chart(rows: list[Times]) -> str:
    """Bars for each gradient's time over its loss's, on a scale of doublings."""
    pitch = len(SERIES) * BAR + GAP
    bottom = TOP + len(rows) * pitch
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts.append(f'<text x="{LEFT}" y="18" font-weight="bold">Time of the gradient over time of the loss</text>')
    for doublings in range(6):
        x = LEFT + doublings * DOUBLING
        parts.append(f'<path d="M{x} {TOP - 5}V{bottom}" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{x}" y="{bottom + 14}" text-anchor="middle">{2**doublings}</text>')
    for index, (label, colour) in enumerate(SERIES.items()):
        x = LEFT + index * 90
        parts.append(f'<rect x="{x}" y="27" width="10" height="10" fill="{colour}"/>')
        parts.append(f'<text x="{x + 14}" y="36">{label}</text>')
    for number, row in enumerate(rows):
        top = TOP + number * pitch
        parts.append(f'<text x="{LEFT - 8}" y="{top + 2 * BAR}" text-anchor="end">{row.name}</text>')
        for index, (seconds, colour) in enumerate(zip((row.enzyme, row.hand, row.zymase), SERIES.values())):
            width = max(log2(seconds / row.loss) * DOUBLING, 1)
            parts.append(f'<rect x="{LEFT}" y="{top + index * BAR}" width="{width:.0f}" height="8" fill="{colour}"/>')
    size = f'width="{LEFT + 5.5 * DOUBLING:.0f}" height="{bottom + 24}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *parts, "</svg>", ""])
