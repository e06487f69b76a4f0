"""Whether a deploy is healthy, by asking the service that the policy names."""

import json
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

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
from toprope.core.policy.plans import Service
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.output import masked

LARGEST_ANSWER = MIB


class Deploy(Evidence):
    deploy_id: str = key("what was deployed", "your deploy tool", "deploy-42")


class WhichService(Expect):
    service: str = Field(
        "", description="one of the policy's [plans.services]; by default, the environment's"
    )
    status: int = Field(200, description="the HTTP status of a healthy answer")
    contains: str = Field("", description="text that a healthy answer holds")


def deploy_and_health(evidence: Deploy, expect: WhichService, inquiry: Inquiry) -> Result:
    services = inquiry.case.policy.plans.services
    service = inquiry.configured("services", services, expect.service, 'health_url = "https://..."')
    url = masked(service.health_url.partition("?")[0])
    status, headers, body = _get(service, url)
    if status != expect.status:
        raise Failed(f"{url} answered {status}, not {expect.status}")
    if expect.contains not in body:
        raise Failed(f"the answer of {url} does not hold {expect.contains!r}")
    if not (field := service.deploy_id_field):
        return passed(
            f"{url} is healthy; which deploy answers is unchecked, "
            "as the policy sets no deploy_id_field"
        )
    if (running := headers.get(field) or _field(body, field)) != evidence.deploy_id:
        raise Failed(
            f"{url} is healthy, but its {field} is {running[:80]!r}, "
            f"not {evidence.deploy_id[:80]!r}"
        )
    return passed(f"{url} is healthy and runs {evidence.deploy_id}")


def _get(service: Service, shown: str) -> tuple[int, Mapping[str, str], str]:
    """A redirect is not followed: a login page that answers 200 is no sign of health."""
    import httpx

    deadline, data = time.monotonic() + service.timeout_seconds, b""
    try:
        local = urlsplit(service.health_url).hostname in ("127.0.0.1", "::1", "localhost")
        with httpx.stream(
            "GET", service.health_url, timeout=service.timeout_seconds, trust_env=not local
        ) as response:
            for chunk in response.iter_bytes():
                if len(data := data + chunk) > LARGEST_ANSWER:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
            return response.status_code, response.headers, data.decode(errors="replace")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError) as error:
        raise Refusal(f"the policy's health_url {shown} is not an http or https address") from error
    except httpx.HTTPError as error:
        raise Failed(f"{shown} does not answer: {error or type(error).__name__}") from error


def _field(body: str, path: str) -> str:
    try:
        value = json.loads(body)
        for name in path.split("."):
            value = value[name]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    return str(value)


VERIFIERS = (
    Verifier(
        "verify_deploy_and_health",
        "The service that the policy names answers its health check, "
        "and reports this deploy if it can.",
        Deploy,
        deploy_and_health,
        WhichService,
    ),
)
