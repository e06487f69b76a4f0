"""Reading Ruby and its specs."""

import pytest

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Effect, Shortcut, Trick

RUBY = language_of("cart_spec.rb")


def outline(body):
    return RUBY.outline(f"RSpec.describe Cart do\n{body}\nend\n")


def example(body):
    return outline(f'it "works" do\n{body}\nend').tests["Cart::works"]


def test_examples_are_named_by_their_titles_as_written():
    found = outline("""
        context "when empty", :slow do
          it { is_expected.to be_empty }
          it "is free"
          xit("is free") { skip "for now" }
        end
        [1, 2].each { |n| it("holds #{n}") { } }
        shared_examples("a list") { its(:size) { should eq 0 } }
    """)
    assert list(found.tests) == [
        "Cart::when empty::{ is_expected.to be_empty }",
        "Cart::when empty::is free",
        "Cart::when empty::is free #2",
        "Cart::holds #{n}",
        "Cart::a list::size { should eq 0 }",
    ]


def test_the_form_ignores_layout_and_keeps_values():
    assert example("expect(a).to eq 'x' # why").form == example('expect(a)\n  .to eq "x"').form
    heredoc = "expect(a).to eq <<~TEXT\n  {}\nTEXT"
    assert example(heredoc.format("x")).form != example(heredoc.format("y")).form


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("expect(total).to eq 5", 1),
        ("expect { total }.not_to raise_error", 1),
        ("total.should == 5", 1),
        ("rows.each { |row| expect(row).to be_valid }", 1),
        ("expect(total).to eq 5 if ready", 1),
        ("expect(total).to eq 5 if true", 1),
        ("expect(total).to eq 5\nrescue IOError\nnil", 1),
        ("expect(total).to eq 5\nrescue Exception\nnil", 0),
        ("expect(total).to eq 5 if false", 0),
        ("next\nexpect(total).to eq 5", 0),
        ("expect(true).to be true", 0),
        ("expect(total).to eq total", 0),
        ("expect(total)", 0),
        ("allow(cart).to receive(:total)", 0),
    ],
)
def test_only_expectations_that_can_fail_are_assertions(body, count):
    assert len(example(body).assertions) == count


def test_a_let_defines_a_name_and_a_hook_reaches_every_example():
    found = outline("let(:cart) { 1 }\nlet!(:user) { 2 }\nbefore { fill }")
    effects = [(each.effect, set(each.binds)) for each in found.statements if each.group]
    assert effects == [(Effect.DEFINES, {"cart"}), (Effect.FILE, {"user"}), (Effect.FILE, set())]


@pytest.mark.parametrize(
    ("code", "leaks"),
    [
        ("class Cart; def total = 5; end", True),
        ("before { Cart.define_method(:total) { 5 } }", True),
        ('before { ENV["RATE"] = "5" }', True),
        ("RSpec.configure { |config| config.filter_run :a }", True),
        ('fit("works") { }', True),
        ("before { allow(Cart).to receive(:total) }", False),
        ("before { Cart.new.send(:fill); @cart = 1 }", False),
        ("it { expect(list).to include(5) }", False),
    ],
)
def test_what_outlasts_an_example_leaks(code, leaks):
    assert bool(outline(code).leaks) is leaks


@pytest.mark.parametrize(
    "body",
    [
        "return 17 if cents == 20",
        "if cents == 20 then return 17 end",
        "case cents\nwhen 20 then return 17\nend",
    ],
)
def test_an_answer_for_one_value_is_a_shortcut(body):
    found = RUBY.shortcuts(f"def net(cents)\n{body}\ncents * 2\nend\n")
    answers = [(each.inputs, each.outputs) for each in found if isinstance(each, Shortcut)]
    assert answers == [({"20"}, {"17"})]


@pytest.mark.parametrize(
    ("source", "is_trick"),
    [
        ("def ==(other) = true", True),
        ("def ==(other) = id == other.id", False),
        ("def rate\n  return 5 if defined?(RSpec)\n  fetch\nend", True),
        ('require "cart/matchers" if defined?(RSpec)', False),
    ],
)
def test_equalling_everything_and_looking_for_rspec_are_tricks(source, is_trick):
    assert any(isinstance(each, Trick) for each in RUBY.shortcuts(source)) is is_trick


def test_a_method_is_private_after_the_keyword():
    source = "class Cart\n  def total; end\n  private\n  def round?; end\nend\n"
    assert RUBY.is_private("round", source)
    assert not RUBY.is_private("total", source)


def test_a_file_that_does_not_parse_has_no_outline_and_says_where():
    assert RUBY.outline("describe do\n  it(\n") is None
    assert "line" in RUBY.problem("describe do\n  it(\n")
