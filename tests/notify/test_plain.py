import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.core.text.plain import OPENING, shorten, summarize


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("", ""),
        (" \n---\n", ""),
        ("Revenue rose", "Revenue rose"),
        ("# Q3\n\nRevenue **rose** by `12%`.\n\n- North\n- South", "Q3: Revenue rose by 12%. North; South"),
        ("See [the report](https://example.com) ![a chart](c.png)", "See the report a chart"),
        ("| Region | Sales |\n|-|-|\n| North | 5 |", "Region, Sales; North, 5"),
        ("Run this:\n```sh\nrm x\n```\nDone.", "Run this: Done."),
        ("```py\nx = 1\n```", "x = 1"),
        ("## 报告\n**重点：**收入增长。\n\n成本下降", "报告：重点：收入增长。成本下降"),
        ("2*3*4 is 24, 2**8 is 256, snake_case_name", "2*3*4 is 24, 2**8 is 256, snake_case_name"),
        ("*Yes*. See **/data** or **C:\\temp**, _now_.", "Yes. See /data or C:\\temp, now."),
        ("Then\n$$\na*b*c\n$$\n- [x] done[^1]", "Then. $$a*b*c$$ [x] done[1]"),
        ("Answer:\n\n42.", "Answer: 42."),
        ("Steps:\n1. Open it\n2. Close it", "Steps: 1. Open it; 2. Close it"),
        ("> Quoted\n> 1. twice", "Quoted. 1. twice"),
        ("1\\. Not a list", "1. Not a list"),
        ("Then\n\\[\nx^2\n\\]", "Then. \\[x^2\\]"),
        ("Cut off in the **middle", "Cut off in the middle"),
        ("结论**很 *好 `x", "结论很 好 x"),
        ("<!channel> <@U1> a & b <script>x</script>", "<!channel> <@U1> a & b <script>x</script>"),
        ("\x1b[32mPASSED\x1b[0m\r\nall\x07 \ud83dgood", "PASSED all good"),
    ],
)
def test_markdown_becomes_readable_text(markdown, plain):
    assert summarize(markdown) == plain


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("Sales rose again. Costs fell by 3.5 percent in all.", "Sales rose again."),
        ("We asked the famous Dr. Smith about all of the sales", "We asked the famous Dr. Smith about all…"),
        ("收入同比增长百分之十二，超出预期。" * 3, "收入同比增长百分之十二，超出预期。" * 2),
        ("1. Open the file first. 2. " + "x" * 50, "1. Open the file first."),
        ("1. 先打开这个文件，再看第一行。2. " + "字" * 50, "1. 先打开这个文件，再看第一行。"),
        ("Hi. " + "x" * 50, "Hi. " + "x" * 35 + "…"),
    ],
)
def test_a_long_text_is_cut_at_a_sentence(text, short):
    assert shorten(text, 40) == short


@pytest.mark.parametrize("character", ["👨‍👩‍👧", "🇨🇳", "👍🏽", "e\u0301", "1️⃣"])
def test_a_cut_never_breaks_up_a_character(character):
    for limit in range(10, 20):
        assert shorten(character * 50, limit) == character * ((limit - 1) // len(character)) + "…"


@pytest.mark.parametrize(
    "quoted",
    [
        "So $$a*b*c$$ and $x_1*y_1 + x_2*y_2$ hold",
        "$$a*b*c$$",
        "a*b*c costs $5 or $10",
        "Read /data/*/in/*/ and /logs/* and src/**/*.py",
        "Delete *.tmp and *.bak, or **/*.log and **/*.out",
        "Edit __init__.py, /a/_b_/c and f(*args, **kwargs)",
        r"Open C:\temp\_old\*.txt or \\server\share",
        "Use COUNT(*) or count(*), and a[*].b[*].c",
        "Allow '*' or '*', then SELECT a.*, b.* FROM t",
        "42.",
        "7)",
        "1986. It was a good year",
        ">5% of users",
        "> $10 a month",
        ">= 3.11",
        r"Match \d+\.\d+, 127\.0 or \.txt$",
        r"So \(a*b*c\) and \[x_1 = y_1\] hold",
        "It ends with </think> on a line",
        "It costs ~~$10~~ $8",
        "Models write <think> and </think> around thoughts",
        "See https://example.com/a%20b/_c_?d=1&copy=2",
    ],
)
def test_a_summary_never_changes_what_it_quotes(quoted):
    assert summarize(quoted) == quoted


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("<think>" + "Hmm. " * OPENING + "</think>\n\nIt is **42**.", "It is 42."),
        ("\n<thinking>a</thinking> <think>\nb\n</think>42", "42"),
        ("Let me see.\n</think>\n\n42", "42"),
        ("Let me see.</think>42", "42"),
        ("Let me see.\n</think>42", "42"),
        ("<think>Still thinking when the time ran", ""),
        ("Like this:\n```\n<think>\nx\n</think>\n```\nDone.", "Like this: Done."),
    ],
    ids=range(7),
)
def test_a_models_thoughts_are_left_out(markdown, plain):
    assert summarize(markdown) == plain


def test_only_the_opening_is_read():
    assert summarize("\n" * OPENING + "late") == ""


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.text(st.sampled_from("ab 1.。*_`#-|[]()<>&;\\\n!“中👍\u200d\ud83d\x00"), max_size=200),
    st.integers(0, 60),
)
def test_any_draft_gives_one_valid_line_within_the_limit(markdown, limit):
    summary = summarize(markdown, limit)
    assert len(summary) <= limit
    assert len(summary.encode().splitlines()) <= 1
