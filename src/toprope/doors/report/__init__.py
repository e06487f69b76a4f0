"""A report in each format. A format is a module with `render(report) -> str`, and a line below."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from toprope.system.errors import Refusal
from toprope.system.files import write_atomically
from toprope.workflows.report import Report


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
    return str(import_module(f"{__name__}.{FORMATS[format].module}").render(report))


def save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which is not to be replaced
            path.write_bytes(text.encode())
        else:
            write_atomically(path.resolve(), text.encode(), durable=False)
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}", "name another place for the report") from error
