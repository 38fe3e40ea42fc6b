"""Writes a report in the rendering that the file's suffix asks for."""

import json
from pathlib import Path

from ..back.files import Staging
from .model import Report


def save_report(report: Report, path: Path, staging: Staging) -> None:
    match path.suffix.lower():
        case ".txt":
            from .text import text_lines

            text = "\n".join(text_lines(report))
        case ".html" | ".htm":
            from .page import render_page

            text = render_page(report)
        case _:
            text = json.dumps(report, check_circular=False, separators=(",", ":"))
    with staging.open(path) as file:
        file.write(f"{text}\n".encode())
