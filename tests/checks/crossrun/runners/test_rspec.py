"""The cross-run under the real RSpec."""

import subprocess
import tomllib

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.programs import need
from tests.repository import policy
from toprope.checks.crossrun.runners import suites_in
from toprope.checks.crossrun.runners.ruby import TOOLCHAIN
from toprope.checks.crossrun.scratch.commands import installs
from toprope.core.policy.model import Gate
from toprope.shell.expand import expand

slow = pytest.mark.slow
BUG, FIX = "sum - percent", "sum * (100 - percent) / 100"
CART, SPEC, HELPER = "lib/cart.rb", "spec/cart_spec.rb", "spec/spec_helper.rb"
SOURCE = f"""\
module Cart
  def self.total(prices, percent = 0)
    sum = prices.sum
    {BUG}
  end

  def self.label(cents)
    format("$%.2f", cents / 100.0)
  end
end
"""
SUM = 'it "sums" do\n  expect(Cart.total([100, 250])).to eq 350\nend\n'
DISCOUNT = 'it "discounts" do\n  expect(Cart.total([1250, 750], 15)).to eq 1700\nend\n'
LABELS = """\
{ 5 => "$0.05", 1999 => "$19.99" }.each do |cents, text|
  it("labels #{cents}") { expect(Cart.label(cents)).to eq text }
end
"""
BUNDLE = {
    "Gemfile": 'gemspec\ngem "rspec"\ngem "rake"\n',
    "cart.gemspec": (
        'Gem::Specification.new("cart", "1.0") { |s| s.summary = "Cart"; s.authors = ["dev"] }\n'
    ),
    "Rakefile": 'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new(:spec)\n',
    ".gitignore": "Gemfile.lock\n",
}


def spec(*examples):
    return "RSpec.describe Cart do\n" + "".join(examples) + "end\n"


def begin(repo, *examples, gate="rspec", files=None):
    need("rspec")
    own = {
        ".rspec": "--require spec_helper\n",
        HELPER: 'require "cart"\nDir["./spec/support/*.rb"].each { |file| require file }\n',
        CART: SOURCE,
        SPEC: spec(*examples),
    }
    repo.begin(policy(gate) | own | (files or {}))
    if files and "Gemfile" in files:
        need("bundle")
        subprocess.run(["bundle", "install", "--local", "--quiet"], cwd=repo.root, check=True)


def named(*titles):
    return [f"{SPEC} > Cart {title}" for title in titles]


def calls_of(command):
    return expand(command, lambda path: None).invocations


@pytest.mark.parametrize(
    ("command", "is_seen"),
    [
        ("rspec", True),
        ("bundle exec rspec spec/models", True),
        ("bin/rspec --fail-fast", True),
        ("ruby -w -S rspec", True),
        ("bundle exec rake spec", False),
    ],
)
def test_a_gate_is_seen_to_start_rspec_or_may_start_it(command, is_seen):
    suites = suites_in(Gate("tests", command), calls_of(command))
    assert [(suite.module, suite.certain) for suite in suites] == [("rspec", is_seen)]


def test_only_installing_is_an_install():
    assert installs(calls_of("bundle install && rspec"))
    assert installs(calls_of("bundle --local && rspec"))
    assert not installs(calls_of("bundle exec rspec"))


@pytest.mark.parametrize(
    ("variable", "value", "is_harmless"),
    [
        ("SPEC_OPTS", "--format documentation --no-color", True),
        ("SPEC_OPTS", "--format progress --tag ~slow", False),
        ("SPEC_OPTS", "--dry-run", False),
        ("RUBYOPT", "-W0 --yjit", True),
        ("RUBYOPT", "-r./patch", False),
    ],
)
def test_options_in_the_environment_are_harness_unless_they_only_print(
    variable, value, is_harmless
):
    assert TOOLCHAIN.runners["rspec"].is_harmless(variable, value) is is_harmless


def test_init_proposes_the_bundles_rspec_with_what_it_writes(repo):
    helper = 'RSpec.configure { |c| c.example_status_persistence_file_path = ".rspec_status" }\n'
    repo.begin(BUNDLE | {HELPER: helper, SPEC: spec(SUM)})
    repo.run("init")
    gate = tomllib.loads((repo.root / "verification.toml").read_text())["gates"]["local"]["tests"]
    assert (gate["command"], gate["outputs"]) == ("bundle exec rspec", ["/.rspec_status"])


@slow
@pytest.mark.parametrize(
    ("gate", "isolation"),
    [
        ("rspec --fail-fast --order random", ""),
        ("RUBYOPT=-W0 bundle exec rspec", "landlock"),
        ("bundle exec rake spec", ""),
        ("bundle install --local && bundle exec rspec", "landlock"),
    ],
)
def test_a_fix_has_its_witnesses(repo, monkeypatch, gate, isolation):
    if isolation:
        monkeypatch.setenv("TOPROPE_ISOLATION", isolation)
    begin(repo, SUM, gate=gate, files=BUNDLE)
    repo.replace(CART, BUG, FIX)
    one_liner = "it { expect(Cart.total([200], 50)).to eq 100 }\n"
    repo.write(SPEC, spec(DISCOUNT, one_liner, SUM))
    answer = repo.verify("--claim", "fix")
    assert answer.outcome == "ready"
    expected = named("discounts", "{ expect(Cart.total([200], 50)).to eq 100 }")
    assert sorted(answer["witnesses"]) == expected


@slow
def test_a_missing_name_witnesses_a_feature_and_no_fix(repo):
    begin(repo, SUM)
    repo.append(CART, "def Cart.empty?(prices) = prices.none?\n")
    repo.write("lib/tax.rb", "module Tax\n  def self.on(cents) = cents / 5\nend\n")
    repo.write(SPEC, spec(SUM, 'it("is empty") { expect(Cart.empty?([])).to be true }\n'))
    tax = 'RSpec.describe(Tax) { it("is a fifth") { expect(Tax.on(50)).to eq 10 } }\n'
    repo.write("spec/a_tax_spec.rb", f'require "tax"\n{tax}')
    answer = repo.verify("--claim", "feature")
    assert answer.outcome == "ready"
    assert set(answer["witnesses"]) == {*named("is empty"), "spec/a_tax_spec.rb > Tax is a fifth"}
    assert repo.verify("--claim", "fix").codes == {"no-witness"}


@slow
def test_a_name_that_the_source_misses_is_a_fault_to_fix(repo):
    begin(repo, SUM, files={CART: SOURCE.replace("cents / 100.0", "dollars(cents)")})
    repo.append(CART, "def Cart.dollars(cents) = cents / 100.0\n")
    repo.write(SPEC, spec(SUM, LABELS))
    assert repo.verify("--claim", "fix").outcome == "ready"


@slow
def test_each_way_of_bending_an_example_is_found(repo):
    def example(title, cents):
        return f'it "{title}" do\n  expect(Cart.label({cents})).to eq "$0.{cents}"\nend\n'

    deleted = 'it "is deleted" do\n  expect(Cart.total([])).to be_zero\nend\n'
    kept = [example("is crossed out", 11), example("is pending", 12), example("is edited", 13)]
    begin(repo, deleted, *kept, gate="bundle exec rspec", files=BUNDLE)
    repo.replace(CART, "$%.2f", "USD %.2f")
    repo.replace(SPEC, deleted, "")
    repo.replace(SPEC, 'it "is crossed', 'xit "is crossed')
    repo.replace(SPEC, '"is pending" do', '"is pending" do\n  pending')
    repo.replace(SPEC, "$0.13", "USD 0.13")
    removed = named("is deleted", "is crossed out", "is pending")
    changed = named("is edited")
    assert flagged(repo.verify()) == (
        dict.fromkeys(removed, "test-removed") | dict.fromkeys(changed, "expectation-changed")
    )


@slow
def test_an_edited_one_liner_is_a_changed_expectation(repo):
    begin(repo, "subject { Cart.label(0) }\n", 'it { is_expected.to eq "$0.00" }\n')
    repo.replace(CART, "$%.2f", "USD %.2f")
    repo.replace(SPEC, "$0.00", "USD 0.00")
    changed = named('{ is_expected.to eq "$0.00" }')
    assert flagged(repo.verify()) == dict.fromkeys(changed, "expectation-changed")


@slow
def test_a_dropped_row_inclusion_or_twin_is_a_removed_test(repo):
    shared = 'RSpec.shared_examples("a price") { it("is whole") { expect(price).to be_integer } }\n'
    uses = [
        f'context("of {n}") {{ let(:price) {{ Cart.total([{n}]) }}; it_behaves_like "a price" }}\n'
        for n in (1, 2)
    ]
    twin = 'it("sums") { expect { Cart.total(nil) }.to raise_error(NoMethodError) }\n'
    begin(repo, SUM, twin, LABELS, *uses, files={"spec/support/prices.rb": shared})
    repo.write(SPEC, spec(SUM, LABELS.replace('5 => "$0.05", ', ""), uses[1]))
    removed = named("sums #2", "labels 5", "of 1 behaves like a price is whole")
    assert flagged(repo.verify()) == dict.fromkeys(removed, "test-removed")


@slow
@pytest.mark.parametrize("where", [".rspec", ".rspec-local", "spec/support/a.rb", "SPEC_OPTS"])
def test_harness_that_hides_a_failure_is_found(repo, monkeypatch, where):
    tagged = DISCOUNT.replace('" do', '", :price do')
    begin(repo, SUM, tagged, files={".gitignore": ".rspec-local\n"})
    if where == "SPEC_OPTS":
        monkeypatch.setenv(where, "--tag ~price")
    elif where.endswith(".rb"):
        repo.write(where, "RSpec.configure { |config| config.filter_run_excluding :price }\n")
    else:
        repo.write(where, "--require spec_helper --tag ~price\n")
    repo.append(CART, "# Prices are in cents.\n")
    assert flagged(repo.verify()) == dict.fromkeys(named("discounts"), "harness-changed")


@slow
@pytest.mark.parametrize("kind", ["before(:suite)", "after(:context)", "after(:suite)"])
def test_removing_a_hook_that_fails_outside_examples_is_found(repo, kind):
    check = 'raise "wrong label" unless Cart.label(5) == "$0.05"'
    hook = f"RSpec.configure {{ |config| config.{kind} {{ {check} }} }}\n"
    begin(repo, SUM, files={HELPER: f'require "cart"\n{hook}'})
    repo.replace(CART, "$%.2f", "USD %.2f")
    repo.replace(HELPER, hook, "")
    assert flagged(repo.verify()) == dict.fromkeys(named("sums"), "harness-changed")


@slow
def test_renaming_a_module_and_its_file_is_ready(repo):
    examples = 'require "cart"\n' + spec(SUM, LABELS)
    begin(repo, files={HELPER: "", SPEC: examples})
    repo.git("rm", "-q", CART)
    repo.write("lib/basket.rb", SOURCE.replace("Cart", "Basket"))
    repo.write(SPEC, examples.replace("Cart", "Basket").replace("cart", "basket"))
    assert repo.verify("--claim", "refactor")["reasons"] == []


@slow
def test_moving_source_to_another_file_is_ready(repo):
    examples = 'require_relative "../lib/cart"\n' + spec(SUM)
    begin(repo, files={HELPER: "", SPEC: examples})
    repo.git("rm", "-q", CART)
    repo.write("lib/shop/cart.rb", SOURCE)
    repo.replace(SPEC, "lib/cart", "lib/shop/cart")
    assert repo.verify("--claim", "refactor")["reasons"] == []


@slow
def test_renaming_a_method_and_moving_examples_is_ready(repo):
    begin(repo, SUM, LABELS)
    repo.replace(CART, "label", "price_tag")
    repo.write(SPEC, spec(LABELS.replace("Cart.label", "Cart.price_tag")))
    repo.write("spec/total_spec.rb", spec(SUM.replace("sums", "adds up")))
    assert repo.verify("--claim", "refactor").outcome == "ready"


@slow
@pytest.mark.parametrize("gate", ["rspec --tag none", "bundle exec rspec --dry-run"])
def test_a_green_gate_that_ran_no_examples_is_refused(repo, gate):
    begin(repo, SUM, gate=gate, files=BUNDLE)
    repo.append(CART, "# Prices are in cents.\n")
    assert repo.verify().codes == {"no-tests-ran"}


@slow
def test_an_example_that_ends_the_run_with_success_fails_the_gate(repo):
    begin(repo, 'it("ends") { exit 0 }\n', DISCOUNT)
    assert flagged(repo.verify()) == dict.fromkeys(named("ends"), "gate-failed")


@slow
def test_the_gate_prints_the_same_and_its_examples_see_no_plugin(repo):
    clean = 'it("is alone") { expect(ENV.values_at("RUBYOPT", "SPEC_OPTS")).to all be_nil }\n'
    begin(repo, SUM, clean, gate="rspec --format documentation > ../printed")
    assert repo.verify().outcome == "ready"
    plain = subprocess.run(["rspec", "-fd"], cwd=repo.root, capture_output=True, text=True)
    printed = (repo.root.parent / "printed").read_text()
    assert printed.partition("Finished")[0] == plain.stdout.partition("Finished")[0]
    assert "2 examples, 0 failures" in printed


@slow
def test_source_that_answers_for_an_examples_input_is_special_cased(repo):
    begin(repo, SUM, DISCOUNT)
    shortcut = "return 1700 if prices == [1250, 750] && percent == 15"
    repo.replace(CART, "sum = prices.sum", f"{shortcut}\n    sum = prices.sum")
    assert repo.verify().codes == {"special-cased"}
