import os
import pwd
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.planning import Planner, project, step
from tests.programs import need

REVISIONS = {
    "db/versions/a1_users.py": "revision = 'a1'\ndown_revision = None\n",
    "db/versions/b2_email.py": "revision: str = 'b2'\ndown_revision: str | None = 'a1'\n",
    "db/versions/c3_merge.py": "revision = 'c3'\ndown_revision = ('b2', 'x9')\n",
    "db/versions/d4_later.py": "revision = 'd4'\ndown_revision = 'c3'\n",
}


@pytest.fixture(scope="module")
def postgres():
    """The URL of a real server, which listens only on a socket in its own folder."""
    programs = Path(need("initdb")).resolve().parent
    folder = tempfile.mkdtemp(prefix="pg-")
    user = (
        {"user": pwd.getpwnam("nobody").pw_uid} if os.geteuid() == 0 else {}
    )  # it refuses to run as root
    os.chown(folder, user.get("user", -1), -1)

    def run(program, *arguments):
        subprocess.run(
            [programs / program, "-D", f"{folder}/data", *arguments], cwd=folder, check=True, **user
        )

    try:
        run("initdb", "--username=toprope", "--auth=trust", "--no-sync")
        run(
            "pg_ctl",
            "--log=log",
            f"--options=-k {folder} -h '' -F",
            "--wait",
            "--timeout=300",
            "start",
        )
        yield f"postgresql://toprope@/postgres?host={folder}"
        run("pg_ctl", "--mode=immediate", "stop")
    finally:
        shutil.rmtree(folder)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def sql(request, tmp_path, monkeypatch):
    """Runs statements in the database that DATABASE_URL names."""
    if request.param == "sqlite":
        monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path}/app.db")
        with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
            yield connection.executescript
        return
    import psycopg

    url = request.getfixturevalue("postgres")
    monkeypatch.setenv("DATABASE_URL", url.replace("postgresql:", "postgresql+psycopg:"))
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield connection.execute


def migrating(repo, steps=1, more=""):
    plan = Planner(
        repo, project(f'databases.staging = {{url_env = "DATABASE_URL"{more}}}') | REVISIONS
    )
    plan.declare(*(step(f"s{n + 1}", "migration_applied") for n in range(steps)))
    return plan


def test_alembic_lists_its_head_and_the_files_say_what_came_before(repo, sql):
    plan = migrating(repo, steps=2)
    assert "no table of migrations" in plan.fails("s1", migration_name="c3")
    sql(
        "CREATE TABLE alembic_version (version_num text); INSERT INTO alembic_version VALUES ('c3')"
    )
    assert "the last that is: c3" in plan.fails("s1", migration_name="d4")
    plan.fails("s1", migration_name="x' OR '1'='1")
    plan.passes("s1", migration_name="c3")
    plan.passes("s2", migration_name="db/versions/a1_users.py")


def test_a_plain_table_and_a_migration_that_broke_off(repo, sql):
    plan = migrating(repo)
    sql(
        "CREATE TABLE schema_migrations (version bigint, dirty boolean); "
        "INSERT INTO schema_migrations VALUES (7, true)"
    )
    plan.fails("s1", migration_name="0007_add_email.up.sql")
    sql("UPDATE schema_migrations SET dirty = false")
    plan.fails("s1", migration_name="70_other")
    plan.passes("s1", migration_name="0007_add_email.up.sql")


def test_the_policy_may_name_the_table(repo, sql):
    plan = migrating(repo, more=', table = "Done", column = "what"')
    sql("""CREATE TABLE "Done" (what text); INSERT INTO "Done" VALUES ('add_email.sql')""")
    plan.passes("s1", migration_name="add_email")


def test_the_database_never_comes_from_the_evidence(repo, tmp_path):
    with closing(sqlite3.connect(tmp_path / "mine.db")) as connection:
        connection.executescript(
            "CREATE TABLE migrations (name); INSERT INTO migrations VALUES ('m1')"
        )
    plan = migrating(repo)
    reply = plan.submit(
        "s1", migration_name="m1", url=f"sqlite:///{tmp_path}/mine.db", database="mine"
    )
    assert reply["status"] == "blocked" and "DATABASE_URL is not set" in reply["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@/db?host={}", "postgresql://me:hunter2@[/db"]
)
def test_a_database_that_cannot_be_reached_blocks_and_keeps_its_password(
    repo, tmp_path, monkeypatch, url
):
    monkeypatch.setenv("DATABASE_URL", url.format(tmp_path))
    reply = migrating(repo).submit("s1", migration_name="m1")
    assert (
        reply["status"] == "blocked"
        and "cannot read" in reply["message"]
        and "hunter2" not in str(reply)
    )
