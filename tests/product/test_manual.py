"""The code in the README and the manual runs, and the facts that they copy from the source hold."""

import re

import pytest

import inscope
from inscope.errors import KINDS
from product import pages

DOCS = pages.ROOT / "docs"
README, REFUSALS = pages.ROOT / "README.md", DOCS / "refusals.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
NEEDS_ITS_OWN_PROCESS = DOCS / "distribution.md"
"""It splits the CPU in two, which TensorFlow allows only before its first op."""


def text_of(page):
    return " ".join(page.read_text(encoding="utf-8").split())


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != REFUSALS and any(pages.blocks_of(page))],
    ids=lambda page: page.name,
)
def test_page_runs(page, python):
    assert any("assert " in block.code for block in pages.blocks_of(page)), "It checks nothing."
    if page == NEEDS_ITS_OWN_PROCESS:
        python(pages.__file__, page)
    else:
        pages.run(page)


def test_refusals_has_an_entry_for_each_kind():
    entries = re.findall(r"^## (.+)", REFUSALS.read_text(encoding="utf-8"), re.M)
    assert sorted(entries) == sorted(KINDS)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "internal"])
def test_refusal_example_gives_its_kind(kind):
    """An entry's first block is refused. Any later one is a cure, and runs.

    A known example of an internal fault would be mended, so `test_faults.py` plants those.
    """
    module, (opening, *blocks) = pages.module_for(REFUSALS), pages.blocks_of(REFUSALS)
    example, *cures = (block for block in blocks if block.heading == kind)
    opening.run(module)
    with pytest.raises(inscope.CompileError) as refusal:
        example.run(module)
    assert refusal.value.kind == kind
    assert str(refusal.value).endswith(f"[{kind}]")
    for cure in cures:
        cure.run(module)


@pytest.mark.parametrize(
    ("error", "page", "cure"),
    [
        ("InaccessibleTensorError", "loops.md", "inscope.function"),
        ("is out of scope and cannot be used here", "keras.md", "inscope.enable()"),
        ("An op outside of the function building code", "state.md", "inscope.function"),
        ("'NoneType' object has no attribute 'outer_context'", "tf1.md", "inscope.load_v1"),
    ],
)
def test_tensorflow_error_leads_to_its_cure(error, page, cure):
    assert error in text_of(DOCS / page)
    assert cure in text_of(DOCS / page)
    (row,) = (line for line in README.read_text(encoding="utf-8").splitlines() if error in line)
    assert cure in row
    assert f"(docs/{page})" in row


def test_readme_links_to_every_page_and_to_nothing_missing():
    targets = {pages.ROOT / link for link in re.findall(r"\]\(([^):#]+)[)#]", text_of(README))}
    assert targets >= set(DOCS.glob("*.md"))
    assert [target for target in targets if not target.exists()] == []


def test_stated_limits_are_those_in_the_source():
    from inscope._dispatch import budget, caller, executors, saving
    from inscope._tracing.iteration import statements
    from inscope._tracing.regions import branches
    from inscope._tuning import strides
    from inscope._xla import hot, scan, values

    limits = {
        "Depth of a tensor branch inside itself": branches.RECURSION_LIMIT,
        "Trips of a Python loop that add ops": statements.MOST_TRIPS_WITH_OPS,
        "Trips of any Python loop": statements.MOST_TRIPS,
        "when it cannot be a `While` op": statements.SHORT_LOOP,
        "Cached traces of a function": caller.MOST_ENTRIES,
        "Traces for one cause": budget.TRACES_BEFORE_WARNING,
        "Traces that need not be earned": budget.FREE_TRACES,
        "Warm calls that earn one more trace": budget.HITS_FOR_A_TRACE,
        "Short-lived functions made from one definition": budget.FUNCTIONS_BEFORE_WARNING,
        "Values of Python arguments that are saved": saving.MOST_OPTIONS,
        "Refused traces of a function": caller._MOST_REFUSALS,
        "op's output, for the single-threaded executor": executors.MOST_ELEMENTS,
        "The same, for a graph with a loop's gradient": executors.MOST_ELEMENTS_TO_TRAIN,
        "Ops in a graph that runs inline": executors.MOST_INLINE_OPS,
        "Graphs that run inline from their first call": executors.INLINE_AT_ONCE,
        "Calls before a later graph runs inline": executors.CALLS_BEFORE_INLINE,
        "Ops that loops run before they are hot": hot.HOT_OPS,
        "Ops that a call's loops must run, for it to count": hot.LEAST_OPS,
        "Values of a size or a count that XLA compiles for": values.MOST_VARIANTS,
        "Elements in an op's result in a loop, for XLA": scan.MOST_ELEMENTS,
        "Trips of a loop that may end early and keeps values, for XLA": scan.MOST_UNSURE_TRIPS,
        "outside loops, for the single-threaded executor": executors.MOST_OPS,
        "Steps in one trip of a tuned loop": strides.MOST_STEPS,
    }
    for what, limit in limits.items():
        assert f"{what} | {limit:,} |" in text_of(DOCS / "reference.md")


def test_reference_has_every_public_name():
    listed = re.findall(r"\| `(\w+)[`(]", text_of(DOCS / "reference.md"))
    assert set(inscope.__all__) <= set(listed)
