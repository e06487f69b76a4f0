"""node:test, Jest, Vitest and Mocha, and the tools around them."""

from collections.abc import Mapping

from toprope.checks.crossrun.runners.conventions import Conventions, Toolchain

_SUFFIXES = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}"
_TEST_SCRIPTS = ("scripts.pretest", "scripts.test")
_BY_PATH = r"(node( -\S+)* \S*/)?"  # as in `node node_modules/.bin/jest`


class JavaScriptConventions(Conventions):
    code = (f"*.{_SUFFIXES}", "*.{vue,svelte}")
    test_modules: tuple[str, ...] = (f"*.{{test,spec}}.{_SUFFIXES}",)
    harness: tuple[str, ...] = (f"{{setupTests,setup-tests,test-setup,test.setup}}.{_SUFFIXES}",)
    settings: Mapping[str, tuple[str, ...]] = {"package.json": _TEST_SCRIPTS}
    variables: tuple[str, ...] = ("NODE_OPTIONS",)


class NodeTestConventions(JavaScriptConventions):
    name = "node:test"
    command = r"(node|tsx)( -\S+( [^-\s]\S*)?)*? --test|borp"
    test_modules = (
        *JavaScriptConventions.test_modules,
        f"{{test,test-*,*-test,*_test}}.{_SUFFIXES}",
    )
    harness = (*JavaScriptConventions.harness, "node.config.json")


class JestConventions(JavaScriptConventions):
    name = "jest"
    command = rf"{_BY_PATH}jest(\.js)?|(react-scripts|craco|react-app-rewired) test"
    harness = (
        *JavaScriptConventions.harness,
        "jest{.,-}{config,setup,preset}*",
        "jest.*.config.*",
        "__mocks__",
    )
    settings: Mapping[str, tuple[str, ...]] = {"package.json": (*_TEST_SCRIPTS, "jest")}


class VitestConventions(JavaScriptConventions):
    name = "vitest"
    can_be_held = True
    selects_when_released = True  # it runs whole files
    command = rf"{_BY_PATH}vitest(\.mjs)?(?! (bench|list|init)\b)"
    test_modules = (*JavaScriptConventions.test_modules, "*.{test,spec}-d.ts")
    harness = (
        *JavaScriptConventions.harness,
        "vitest.{config,workspace,projects,setup}.*",
        "vite.config.*",
    )


class MochaConventions(JavaScriptConventions):
    name = "mocha"
    command = rf"{_BY_PATH}(_|ts-)?mocha(\.js)?"
    harness = (*JavaScriptConventions.harness, ".mocharc*", "mocha.opts")
    settings: Mapping[str, tuple[str, ...]] = {"package.json": (*_TEST_SCRIPTS, "mocha")}
    variables = (*JavaScriptConventions.variables, "MOCHA_OPTIONS")


class NodeToolchain(Toolchain):
    runners: Mapping[str, Conventions] = {
        "node": NodeTestConventions(),
        "jest": JestConventions(),
        "vitest": VitestConventions(),
        "mocha": MochaConventions(),
    }
    project_kinds = ("Node",)
    project_files = (
        "npm-shrinkwrap.json",
        "pnpm-workspace.yaml",
        ".npmrc",
        "*.config.{js,cjs,mjs,ts,cts,mts,json}",
        "tsconfig*.json",
        ".babelrc*",
    )
    environments = ("node_modules",)
    program_folders = ("node_modules/.bin",)
    may_start = ("node|tsx", "npm|pnpm|yarn", "turbo|nx|lerna|wireit|concurrently|just|task")
    installs = (r"(npm|pnpm|yarn|bun) (install|i|ci|sync|add|update)\b", r"yarn$")
    build_steps = (r"tsc(?!.* --noEmit)", "tsup|tsdown|unbuild|babel|swc|esbuild|rollup|vite build")


TOOLCHAIN = NodeToolchain()
