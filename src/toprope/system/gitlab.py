"""The client of GitLab's REST API, which pages, limits and takes a token as GitHub's does."""

import os
from collections.abc import Mapping

from toprope.system.github import GitHub

TOKEN_VARIABLE = "TOPROPE_GITLAB_TOKEN"  # a job's own token cannot read approvals


class GitLab(GitHub):
    NAME = "GitLab"
    URL_VARIABLE = "CI_API_V4_URL"
    USUAL_URL = "https://gitlab.com/api/v4"
    SIGN_IN = f"set {TOKEN_VARIABLE} to a token of this project with the scope read_api"
    HEADERS: Mapping[str, str] = {"Accept": "application/json"}

    def _given_token(self) -> str:
        return os.environ.get(TOKEN_VARIABLE, "")
