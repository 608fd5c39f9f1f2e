"""An emulated arm64 machine for the live tests; see scripts/test-arm64."""
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/arm64"
