"""The gate that `init` proposes for a project with an RSpec suite."""

import re
from collections.abc import Iterator

from toprope.checks.crossrun.runners.project import Guess, Project, needs_install

_STATUS_FILE = (
    r"""(?m)^[^#\n]*example_status_persistence_file_path *= *["'](?:\./)?([\w./-]+)["']"""
)


def propose_gates(project: Project) -> Iterator[Guess]:
    if not project.has(".rspec", "spec/**/*_spec.rb"):
        return
    if project.has("Gemfile", "gems.rb"):
        command = "bundle exec rspec"
        needs = needs_install("bundle")
        if not needs and not project.has("Gemfile.lock", "gems.locked"):
            needs = "bundle install"
    else:
        command = "rspec"
        needs = needs_install("rspec")
    yield Guess("tests", "rspec", command, _outputs(project), needs=needs)


def _outputs(project: Project) -> tuple[str, ...]:
    """Return what the suite would leave in the work tree."""
    helpers = project.text("spec/spec_helper.rb", "spec/rails_helper.rb", ".simplecov")
    written = [f"/{path}" for path in re.findall(_STATUS_FILE, helpers)]
    if "SimpleCov" in helpers:
        written.append("/coverage/")
    return project.not_ignored(*written)
