"""The report as one HTML file that needs no network. Its script draws everything from the report's JSON."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from ..fields import Report

_SCRIPTS = ("dom.js", "formula.js", "model.js", "charts.js", "neighbours.js", "tensors.js", "page.js")


def render_page(report: Report) -> str:
    def read(name: str) -> str:
        return files(__name__).joinpath(name).read_text("utf-8")

    script = "\n".join(['"use strict";', *map(read, _SCRIPTS)])
    return Template(read("page.html")).substitute(
        style=read("page.css"),
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),  # the page's policy lets no other script run
        report=json.dumps(report, separators=(",", ":")).replace("<", "\\u003c"),  # no name can end the element
    )
