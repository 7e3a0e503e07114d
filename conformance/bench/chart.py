"""Draws the benchmark's rows that have a target: Markdown in, SVG out."""

import math
import re
import sys
from html import escape

_RATIO = r"([\d.]+)x \(([\d.]+) to ([\d.]+)\) \| ([\d.]+)x, (met|missed)"
ROW = re.compile(rf"^\| ([^|]+) \| [^|]+ \| ([^|]+?) [\d,.]+(?:/s| µs) \| {_RATIO}", re.M)
#: In pixels. Each doubling of the ratio takes the same width.
LABELS, DOUBLING, LINE = 480, 70, 18
TICKS = (0.5, 1, 2, 4, 8, 16)
COLOURS = {"met": "#1f6fb2", "missed": "#c2410c"}


def across(ratio: float | str) -> int:
    return round(LABELS + DOUBLING * (math.log2(float(ratio)) + 1.5))


def text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def stroke(path: str, colour: str) -> str:
    return f'<path d="{path}" stroke="{colour}"/>'


def draw(markdown: str) -> str:
    rows = ROW.findall(markdown)
    if not rows:
        raise SystemExit("no row has a ratio and a target")
    width, height = across(TICKS[-1] * 2), (len(rows) + 4) * LINE
    legend = "Times faster than the peer. Dot: median. Line: range. Bar: target. Orange: missed."
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(width // 2, LINE, "middle", legend),
    ]
    for tick in TICKS:
        line = f"M{across(tick)} {LINE * 5 // 2}V{height - LINE}"
        parts += [text(across(tick), LINE * 2, "middle", f"{tick}x")]
        parts += [stroke(line, "#888" if tick == 1 else "#ddd")]
    for number, (title, peer, ratio, low, high, target, verdict) in enumerate(rows, 3):
        y, colour = number * LINE, COLOURS[verdict]
        parts += [
            text(LABELS, y, "end", f"{title} ({peer})"),
            stroke(f"M{across(target)} {y - 6}v12", "black"),
            stroke(f"M{across(low)} {y}H{across(high)}", colour),
            f'<circle cx="{across(ratio)}" cy="{y}" r="4" fill="{colour}"/>',
        ]
    head = f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *parts, "</svg>"])


if __name__ == "__main__":
    print(draw(sys.stdin.read()))
