"""Whether a migration is applied, by the database's own list of them."""

import ast
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import Field

from toprope.checks.plans.verifiers.contract import (
    Evidence,
    Expect,
    Failed,
    Inquiry,
    Result,
    Verifier,
    key,
    passed,
)
from toprope.checks.plans.verifiers.database import read_tables
from toprope.core.verdict import join_truncated
from toprope.store.snapshot import read_file

ALEMBIC_COLUMN = "version_num"
USUAL_TABLES = (
    *(
        "alembic_version",
        "schema_migrations",
        "django_migrations",
        "flyway_schema_history",
        "_prisma_migrations",
    ),
    *("knex_migrations", "migrations"),
)
_NAME_COLUMNS = (
    ALEMBIC_COLUMN,
    "version",
    "name",
    "migration_name",
    "migration",
    "script",
    "filename",
)


class Migration(Evidence):
    migration_name: str = key(
        "its revision, version or file name", "your migration tool", "0042_add_email"
    )


class WhichDatabase(Expect):
    database: str = Field(
        "", description="one of the policy's [plans.databases]; by default, the environment's"
    )


def migration_applied(evidence: Migration, expect: WhichDatabase, inquiry: Inquiry) -> Result:
    databases = inquiry.case.policy.plans.databases
    database = inquiry.configured(
        "databases", databases, expect.database, 'url = "sqlite:///app.db" or url_env'
    )
    wanted, apply_it = _stem(evidence.migration_name), "apply it, then submit this step again"
    tables = read_tables(
        database, inquiry.root, [database.table] if database.table else USUAL_TABLES
    )
    if not tables:
        looked = database.table or join_truncated(USUAL_TABLES)
        raise Failed(f"the database has no table of migrations (looked for {looked})", apply_it)
    latest: list[str] = []
    for table, rows in tables.items():
        finished = [row for row in rows if _finished(row)]
        columns = [database.column] if database.column else _NAME_COLUMNS
        names = [
            _stem(str(row[column]))
            for row in finished
            for column in columns
            if row.get(column) is not None
        ]
        latest += names[-1:]
        if rows and ALEMBIC_COLUMN in rows[0]:
            names = _with_ancestors(names, inquiry)
        if wanted in names or _version_listed(wanted, names):
            return passed(f"{evidence.migration_name} is applied, by the table {table}")
    last = f"; the last that is: {join_truncated(latest)}" if latest else ""
    raise Failed(f"{evidence.migration_name[:200]} is not applied{last}", apply_it)


def _stem(name: str) -> str:
    return re.sub(r"(\.up)?\.(sql|py|rb|js|ts)$", "", name.rpartition("/")[2])


def _version_listed(wanted: str, names: Iterable[str]) -> bool:
    """Return True if the number that starts the migration's file name is listed.

    Rails, dbmate and golang-migrate list only that number.
    """
    number = re.match(r"0*(\d+)(_|$)", wanted)
    return bool(number and number[1] in {name.lstrip("0") for name in names if name.isdecimal()})


def _finished(row: Mapping[str, Any]) -> bool:
    """golang-migrate, Flyway and Prisma also list a migration that broke off."""
    broke_off = (
        row.get("dirty") or row.get("rolled_back_at") or row.get("finished_at", True) is None
    )
    return not broke_off and bool(row.get("success", True))


def _with_ancestors(heads: list[str], inquiry: Inquiry) -> list[str]:
    """Return these Alembic revisions and all that came before them.

    Alembic lists only its newest revisions. Their files say which came before, and a file's name
    is a second name for its revision.
    """
    search = ("grep", "-lz", "--untracked", "-E", "^down_revision", "--", "*.py")
    revisions = {}
    for path in (inquiry.git.maybe(*search) or "").split("\0")[:-1]:
        values = _constants(read_file(inquiry.root, path) or b"")
        parents = values.get("down_revision") or ()
        revisions[str(values.get("revision"))] = (
            _stem(path),
            [parents] if isinstance(parents, str) else parents,
        )
    applied, waiting = [], list(heads)
    while waiting:
        applied.append(revision := waiting.pop())
        if revision in revisions:
            name, parents = revisions.pop(revision)
            applied.append(name)
            waiting += map(str, parents) if isinstance(parents, list | tuple) else ()
    return applied


def _constants(source: bytes) -> dict[str, Any]:
    values = {}
    with suppress(SyntaxError, ValueError):
        for node in ast.parse(source).body:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                with suppress(ValueError, TypeError):
                    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                    values[ast.unparse(target)] = ast.literal_eval(node.value)
    return values


VERIFIERS = (
    Verifier(
        "verify_migration_applied",
        "The database that the policy names, SQLite or PostgreSQL, lists the migration as applied.",
        Migration,
        migration_applied,
        WhichDatabase,
    ),
)
