"""Servers, faults and drivers for the scenarios, the bindings' tests and the benchmark."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
RELEASE = ROOT / "target" / "release"
