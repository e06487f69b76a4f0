"""Reading a few tables of a database that the policy names. Every connection is read-only."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from toprope.core.policy.plans import Database
from toprope.system.errors import Refusal
from toprope.system.output import masked

TIMEOUT_SECONDS = 10
MOST_ROWS = 100_000

Tables = dict[str, list[dict[str, Any]]]


def read_tables(database: Database, root: Path, names: Iterable[str]) -> Tables:
    """The rows of those of the tables that exist."""
    url = os.environ.get(database.url_env, "") if database.url_env else database.url
    if not url:
        cause = (
            f"{database.url_env} is not set"
            if database.url_env
            else "the policy gives it neither url nor url_env"
        )
        raise Refusal(
            f"the database has no address: {cause}", "supply it, then submit this step again"
        )
    scheme, _, rest = url.partition("://")
    engine = scheme.partition("+")[0]  # SQLAlchemy's URLs name a driver after the plus
    if engine == "sqlite":
        return _from_sqlite(root / rest.removeprefix("/").partition("?")[0], names)
    if engine in ("postgres", "postgresql"):
        return _from_postgres(f"postgresql://{rest}", names)
    fix = (
        "for another database, bind a command in the policy: "
        '[plans.verifiers] verify_migration_applied = "COMMAND"'
    )
    raise Refusal("the database's URL starts with neither sqlite:/// nor postgresql://", fix)


def _from_sqlite(path: Path, names: Iterable[str]) -> Tables:
    if not path.is_file():
        return {}
    try:
        with closing(
            sqlite3.connect(f"{path.as_uri()}?mode=ro", TIMEOUT_SECONDS, uri=True)
        ) as connection:
            present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            return {
                name: _rows(connection.execute(_select(name))) for name in names if name in present
            }
    except sqlite3.Error as error:
        raise Refusal(f"cannot read the database {path}: {error}") from error


def _from_postgres(url: str, names: Iterable[str]) -> Tables:
    try:
        import psycopg
    except ModuleNotFoundError as error:
        raise Refusal(
            "reading PostgreSQL needs psycopg", "install toprope again with its [postgres] extra"
        ) from error
    try:
        with psycopg.connect(url, connect_timeout=TIMEOUT_SECONDS) as connection:
            connection.read_only = True
            connection.execute(f"SET LOCAL statement_timeout = '{TIMEOUT_SECONDS}s'")
            exists = "SELECT 1 WHERE to_regclass(%s) IS NOT NULL"
            present = [
                name for name in names if connection.execute(exists, [_quoted(name)]).fetchone()
            ]
            return {name: _rows(connection.execute(_select(name))) for name in present}
    except psycopg.ProgrammingError as error:
        cause = (
            error.diag.message_primary or "its URL is malformed"
        )  # libpq would repeat the URL, password and all
        raise Refusal(f"cannot read the database: {cause}") from error
    except psycopg.Error as error:
        cause = masked(str(error).strip().partition("\n")[0])
        raise Refusal(
            f"cannot read the database: {cause}", "make it reachable, then submit this step again"
        ) from error


def _quoted(table: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in table.split("."))


def _select(table: str) -> str:
    return f"SELECT * FROM {_quoted(table)} LIMIT {MOST_ROWS}"


def _rows(cursor: Any) -> list[dict[str, Any]]:
    columns = [column[0] for column in cursor.description]
    return [dict(zip(columns, row, strict=True)) for row in cursor]
