"""Running Yosys, and the other YoWASP tools, from the packages installed beside this one."""

import os
import shlex
import subprocess
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def run_yosys(script: str, folder: Path, name: str = "script") -> str:
    """Save `script` as `name`.ys in `folder`, run it there, and return Yosys's log."""
    (folder / f"{name}.ys").write_text(script, encoding="utf-8")
    return run_tool("yosys", ["-s", f"{name}.ys"], folder)


def run_tool(tool: str, arguments: list[str], folder: Path) -> str:
    """Run a tool such as "nextpnr-ecp5" or "icepack" in `folder`, and return all that it printed.

    Paths must be relative to `folder`, as the tools see a /tmp of their own. A failure raises an
    OSError with the tool's error line, and the whole log as a note.
    """
    result = subprocess.run(
        [*_command(tool), *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        lines = result.stdout.strip().splitlines() or [f"exit status {result.returncode}"]
        cause = next((line for line in lines if "ERROR:" in line), lines[-1])
        error = OSError(f"{tool} failed: {cause.strip()}")
        error.add_note(result.stdout)
        raise error
    return result.stdout


def find_tool(tool: str) -> tuple[EntryPoint, str]:
    """The tool's entry point and version, or an OSError that says how to install it."""
    script = next(iter(entry_points(group="console_scripts", name=f"yowasp-{tool}")), None)
    if script is None or script.dist is None:
        extra = "[ecp5]" if "ecp" in tool else "[ice40]" if "ice" in tool else ""
        fix = shlex.join([sys.executable, "-m", "pip", "install", f"hwmwc{extra}"])
        raise OSError(f"{tool} is not installed; run: {fix}")
    return script, script.dist.version


def _command(tool: str) -> list[str]:
    """The tool's command line through this interpreter, whatever PATH holds."""
    script, version = find_tool(tool)
    # -P keeps Python files in the working folder from standing in for the tool's imports.
    command = [sys.executable, "-P", "-c", f"import {script.module} as m; m.{script.attr}()"]

    # A tool compiles itself into this cache on first use. It does not write the file atomically,
    # and rewriting it would crash a process that has it mapped, so one process goes first.
    cache = Path(os.environ.get("YOWASP_CACHE_DIR", user_cache_path("YoWASP", appauthor=False)))
    compiled = cache / f"{tool}-{version}.compiled"
    if not compiled.exists():
        with FileLock(cache / f"{tool}.lock"):
            if not compiled.exists():
                subprocess.run([*command, "--help"], stdin=subprocess.DEVNULL, capture_output=True)
                compiled.touch()
    return command
