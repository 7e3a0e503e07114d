"""Draws a history as a page: a lane for each target of faults, and for each contended lock."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from campaign.checker.grants import EXCLUSIVE, SHARED, Grant, grouped
from campaign.history import OUTSIDE, History, Violation
from harness import BUILD

PIXELS_A_SECOND, ROW = 160, 14
MOST_VIOLATIONS = 50
STYLE = """
body { font: 14px system-ui, sans-serif; margin: 16px; color: #1c2430; background: #fff }
li { margin: 2px 0 } .key span { padding: 1px 8px; margin-right: 6px; border-radius: 3px }
.chart { overflow-x: auto; border: 1px solid #ccd3dc; margin-top: 12px }
.lanes, .lane { position: relative } .lane { border-top: 1px solid #e2e6ec; padding: 2px 0 }
.lane b { position: sticky; left: 0; z-index: 2; display: block; box-sizing: border-box;
  width: 130px; height: 100%; padding-left: 6px; background: #f4f6f9; font-size: 12px }
.lane i { position: absolute; height: 12px; min-width: 1px; overflow: hidden; white-space: nowrap;
  font: 10px/12px system-ui, sans-serif }
.exclusive { background: #2f6fbd; color: #fff } .shared { background: #3f9d6b; color: #fff }
.permit { background: #8a63c9; color: #fff } .waiting { background: #dde2e9 }
.promised { background: #a9c8ef } .fault { background: #f3c05c } .outside { background: #e58a5a }
.mark { position: absolute; top: 0; bottom: 0; width: 2px; background: #d11a2a; z-index: 1;
  scroll-margin-inline: 50vw }
"""
KEY = ["exclusive", "shared", "permit", "promised", "waiting", "fault", "outside"]


@dataclass
class Bar:
    start: float
    end: float
    look: str
    label: str = ""
    title: str = ""


def _grant_bars(history: History, grant: Grant) -> list[Bar]:
    who = f"{history.languages[grant.call.process]} {grant.call.process}"
    look = {EXCLUSIVE: "exclusive", SHARED: "shared"}.get(grant.mode, "permit")
    seen = max(grant.granted, grant.seen_valid)
    return [
        Bar(grant.asked, grant.granted, "waiting", title=f"{who} waits"),
        Bar(seen, max(seen, grant.promised), "promised", title=f"promised to {who}"),
        Bar(grant.granted, seen, look, who, str(grant)),
    ]


def _lane(title: str, groups: list[list[Bar]], zero: float) -> Iterator[str]:
    """Each group of bars stays on one row, the first that is free."""
    ends: list[float] = []
    bars = []
    for group in sorted(groups, key=lambda group: group[0].start):
        row = next((at for at, end in enumerate(ends) if end <= group[0].start), len(ends))
        ends[row : row + 1] = [max(bar.end for bar in group)]
        for bar in group:
            width = (bar.end - bar.start) * PIXELS_A_SECOND
            place = f"left:{_left(bar.start, zero)}px;width:{width:.0f}px;top:{2 + row * ROW}px"
            hint = html.escape(f"{bar.title}, {bar.start - zero:.3f} to {bar.end - zero:.3f} s")
            label = html.escape(bar.label)
            bars.append(f'<i class={bar.look} style="{place}" title="{hint}">{label}</i>')
    yield f'<div class=lane style="height:{max(1, len(ends)) * ROW}px"><b>{html.escape(title)}</b>'
    yield from bars
    yield "</div>"


def _left(time: float, zero: float) -> int:
    return 130 + round((time - zero) * PIXELS_A_SECOND)


def draw(history: History, grants: list[Grant], violations: list[Violation]) -> str:
    zero = min(call.started for call in history.calls)
    end = max(history.healed, *(grant.granted for grant in grants)) + 1
    shown = violations[:MOST_VIOLATIONS]
    title = f"{history.deployment}, seed {history.seed}: {len(violations)} violations"
    parts = [f"<!doctype html><meta charset=utf-8><title>{title}</title><style>{STYLE}</style>"]
    parts += [f"<h2>{title}</h2><ol>"]
    for number, it in enumerate(shown):
        text = html.escape(f"{it.name or ''} {it.text}"[:300])
        parts += [f"<li><a href=#v{number}>{it.at - zero:.3f} s, {it.rule}</a>: {text}"]
    parts += ["</ol><div class=key>", *(f"<span class={it}>{it}</span>" for it in KEY), "</div>"]
    parts += [f'<div class=chart><div class=lanes style="width:{_left(end, zero)}px">']
    for number, it in enumerate(shown):
        parts += [f'<div class=mark id=v{number} style="left:{_left(it.at, zero)}px"></div>']

    ticks = [Bar(zero + at, zero + at + 0.9, "tick", f"| {at}") for at in range(int(end - zero))]
    parts += _lane("seconds", [[tick] for tick in ticks], zero)
    for target, faults in sorted(grouped(history.faults, lambda fault: fault.target).items()):
        looks = ["outside" if OUTSIDE in it.traits else "fault" for it in faults]
        bars = [
            Bar(it.start, it.end, look, it.kind, it.kind)
            for it, look in zip(faults, looks, strict=True)
        ]
        parts += _lane(target, [[bar] for bar in bars], zero)
    by_name = grouped(grants, lambda grant: grant.name)
    for name in dict.fromkeys([*(it.name for it in shown), *history.contended]):
        if name in by_name:
            parts += _lane(name, [_grant_bars(history, grant) for grant in by_name[name]], zero)
    return "\n".join([*parts, "</div></div>\n"])


def keep(history: History, grants: list[Grant], violations: list[Violation], name: str) -> Path:
    """Writes the history and its page, and returns the page's path."""
    folder = BUILD / "campaign" / name
    folder.mkdir(parents=True, exist_ok=True)
    history.save(folder / "history.json.gz")
    (folder / "timeline.html").write_text(draw(history, grants, violations))
    return folder / "timeline.html"
