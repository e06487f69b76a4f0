"""RSpec, and the tools around it."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.runners.conventions import Conventions, Toolchain

# The options of RSpec that only change what it prints, and those of Ruby that load no code.
_HARMLESS_OPTIONS = {
    "SPEC_OPTS": (
        r"(-f|--format)[ =]?(p|progress|d|doc|documentation|h|html|j|json)"
        r"|(-o|--out)[ =]\S+|--(no-|force-)?colou?r|--tty|-b|--backtrace|-w|--warnings"
        r"|(-p|--profile)( \d+)?|--no-profile"
    ),
    "RUBYOPT": r"-[wWEK]\S*|--\w*jit\S*|--(en|dis)able[-=]\S+|-r ?(\S*/)?bundler/setup",
}


class RSpecConventions(Conventions):
    name = "rspec"
    command = r"(j?ruby( -\S+)* (\S*/)?)?rspec(?! (-v|-h|--init)\b)"
    code = ("*.rb",)
    test_modules = ("*_spec.rb",)
    harness = (".rspec", ".rspec-local", "{spec,rails}_helper.rb", "**/bin/rspec")
    variables = tuple(_HARMLESS_OPTIONS)

    def is_harmless(self, variable: str, value: str) -> bool:
        others = re.sub(rf"(?<!\S)(?:{_HARMLESS_OPTIONS[variable]})(?!\S)", "", value)
        return not others.strip()


class RubyToolchain(Toolchain):
    runners: Mapping[str, Conventions] = {"rspec": RSpecConventions()}
    project_kinds = ("RSpec",)
    project_files = ("Gemfile", "gems.{rb,locked}", "*.gemspec", ".ruby-version", ".simplecov")
    environments = ("vendor/bundle",)
    may_start = ("rake|rails|ruby", "just|task")
    installs = (r"bundler? (install|i|add|update)\b", r"bundler?( -|$)", r"gem (install|update)\b")


TOOLCHAIN = RubyToolchain()
