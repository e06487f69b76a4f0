"""A report in each format. A format is a module with `render(report) -> str`, and a line below."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from toprope.system.files import write_output
from toprope.workflows.history.report import Report


@dataclass(frozen=True)
class Format:
    module: str
    file: str  # its usual name


FORMATS = {
    "markdown": Format("markdown", "summary.md"),
    "html": Format("page", "page.html"),
    "sarif": Format("sarif", "toprope.sarif"),
    "junit": Format("junit", "junit.xml"),
}


def render(report: Report, format: str) -> str:
    return str(import_module(f"toprope.reports.{FORMATS[format].module}").render(report))


def save(path: Path, text: str) -> None:
    write_output(path, text.encode())
