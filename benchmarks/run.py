"""Times whole processes of mo and its peers, and prints Markdown tables: python run.py [peers|scaling] [NAME...]"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from models import SCALED, SIDE_BY_SIDE, saved

ROUNDS = 3
SCALES = 10_000, 100_000
# ovc is started through Python, so that the module with which it sends telemetry can be switched off first.
OVC = "import sys, mo.runtimes as r; r.import_openvino(); from openvino.tools.ovc.main import main; sys.exit(main())"
# A child's peak memory counts from that of the process that forks it, so a small one does.
METER = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""


def commands(model: Path) -> dict[str, dict[str, list[object]]]:
    out = model.parent / "out"
    ours, python = [sys.executable, "-m", "mo", model, "--output_dir", out], sys.executable
    symbolic = [python, "-m", "onnxruntime.tools.symbolic_shape_infer", "--auto_merge", "--input", model]
    return {
        "IR": {"mo": ours, "ovc": [python, "-c", OVC, model, "--output_model", out / "peer.xml"]},
        "ONNX": {
            "mo": [*ours, "--output_format", "onnx"],
            **{peer: [peer, model, out / "peer.onnx"] for peer in ("onnxsim", "onnxslim")},
        },
        "report": {
            "mo": [*ours, "--output_format", "none", "--report", out / "r.json"],
            "symbolic_shape_infer": symbolic,
        },
    }


def measure(command: list[object], rounds: int) -> tuple[float, float] | None:
    """The median seconds and MiB, or None if the command fails."""
    samples = []
    for _ in range(rounds):
        start = time.perf_counter()
        run = subprocess.run([sys.executable, "-S", "-c", METER, *map(str, command)], capture_output=True, text=True)
        if run.returncode:
            return None
        samples.append((time.perf_counter() - start, int(run.stdout) / 1024))
    seconds, memory = map(statistics.median, zip(*samples))
    return seconds, memory


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def beside_the_peers(folder: Path, names: list[str]) -> None:
    row("Model", "Job", "mo", "Peers")
    row(*["---"] * 4)
    for name in names or SIDE_BY_SIDE:
        for job, tools in commands(saved(SIDE_BY_SIDE[name](), folder)).items():
            found = {tool: measure(command, ROUNDS) for tool, command in tools.items() if shutil.which(str(command[0]))}
            cells = {tool: f"{x[0]:.2f} s, {x[1]:.0f} MiB" if x else "fails" for tool, x in found.items()}
            row(name, job, cells.pop("mo"), "; ".join(f"{tool} {cell}" for tool, cell in cells.items()))


def scaling(folder: Path, names: list[str]) -> None:
    row("Graph", "Job", *(f"{count:,} nodes" for count in SCALES), "Ratio")
    row(*["---"] * 5)
    for name in names or SCALED:
        seconds: dict[str, list[float]] = {}
        for count in SCALES:
            for job, tools in commands(saved(SCALED[name](count), folder)).items():
                seconds.setdefault(job, []).append((measure(tools["mo"], 1) or [float("nan")])[0])
        for job, (small, large) in seconds.items():
            row(name, job, f"{small:.1f} s", f"{large:.1f} s", f"{large / small:.1f}")


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    tables = {"peers": beside_the_peers, "scaling": scaling}
    for table in sys.argv[1:2] or tables:
        with tempfile.TemporaryDirectory() as scratch:
            tables[table](Path(scratch), sys.argv[2:])
        print()
