"""Self-contained pages. A template extends `base.html`, which has the styles, themes and keys."""

import base64
import hashlib
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from toprope.core.verdict import counted
from toprope.reports import comparison, labels
from toprope.reports.terminal import HEADLINES
from toprope.system.output import printable
from toprope.version import __version__


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def content_policy() -> str:
    """Return a Content-Security-Policy that allows only our own style and script.

    Nothing is loaded, and `style` attributes do not work: use classes.
    """
    directives = [
        "default-src 'none'",
        f"style-src {_hash_source('style.css')}",
        f"script-src {_hash_source('script.js')}",
        "img-src data:",
        "connect-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
    ]
    return "; ".join(directives)


def _hash_source(name: str) -> str:
    digest = hashlib.sha256(_asset(name).encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _asset(name: str) -> Markup:
    environment = _environment()
    assert environment.loader
    return Markup(environment.loader.get_source(environment, name)[0])


def anchor(name: str) -> str:
    """Return an element's id for any name. It lasts when others come and go, unlike a position."""
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:12]


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("toprope.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=_asset,
        content_policy=content_policy,
        version=__version__,
        words=labels,
        compare=comparison,
        shortened=comparison.shortened,
        headlines=HEADLINES,
    )
    environment.filters["counted"] = counted
    environment.filters["anchor"] = anchor
    return environment
