import os
import re
import secrets
import socket
import sys
from argparse import ArgumentParser, Namespace

import uvicorn

from toprope.cli import common
from toprope.server.http import application
from toprope.server.jobs import Jobs
from toprope.server.live_page import add_page
from toprope.system.errors import Refusal

USUAL_PORT = 8787
TOKEN_VARIABLE = "TOPROPE_TOKEN"
SHUTDOWN_SECONDS = 2


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        f"Requests need a bearer token: the value of {TOKEN_VARIABLE}, "
        "or else a new one, which is printed."
    )
    parser.add_argument(
        "--host",
        choices=("127.0.0.1", "localhost", "::1"),
        default="127.0.0.1",
        help="loopback only",
    )
    parser.add_argument(
        "--port", type=int, default=USUAL_PORT, help=f"default: {USUAL_PORT}; 0 takes any free port"
    )
    parser.add_argument(
        "--base", metavar="REV", help="the page's base; a request to the API names its own"
    )
    common.add_json(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.base:
        _ = workspace.base  # refuses one that is no commit
    given = os.environ.get(TOKEN_VARIABLE, "")
    if not re.fullmatch(r"[!-~]*", given):
        raise Refusal(
            f"{TOKEN_VARIABLE} holds spaces or characters that a header cannot carry",
            "choose another",
        )
    token = given or secrets.token_urlsafe(32)
    jobs = Jobs()
    app = application(workspace.root, token, jobs)
    page = add_page(app, workspace.root, args.base)
    with _listening(args.host, args.port) as listener:
        url = f"http://{'[::1]' if ':' in args.host else '127.0.0.1'}:{listener.getsockname()[1]}"
        if args.json:
            common.say_json({"url": url, "token": None if given else token, "page": url + page})
        else:
            common.say(f"API: {url}\nToken: {f'as in {TOKEN_VARIABLE}' if given else token}")
            common.say(f"Page, for you and not for your agent: {url}{page}")
        sys.stdout.flush()
        # An access log would repeat the page's secret.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS
        )
        _Server(config, jobs).run([listener])
    return 0


class _Server(uvicorn.Server):
    """A server that ends its gates when it is told to stop. uvicorn alone would wait for them."""

    def __init__(self, config: uvicorn.Config, jobs: Jobs) -> None:
        super().__init__(config)
        self._jobs = jobs

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._jobs.stop()
        await super().shutdown(sockets)


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise Refusal(
            f"cannot listen on port {port}: {error}", "choose another with --port, or --port 0"
        ) from error
