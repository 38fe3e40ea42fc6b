"""The shape report: one data model, which is the JSON file's, and its renderings."""

import json
from pathlib import Path

from ..back.files import Staging
from .model import Report, describe_result, describe_source
from .text import render_text

__all__ = ["Report", "describe_result", "describe_source", "render_text", "save_report"]


def save_report(report: Report, path: Path, staging: Staging) -> None:
    text = render_text(report) if path.suffix.lower() == ".txt" else json.dumps(report)
    with staging.open(path) as file:
        file.write(f"{text}\n".encode())
