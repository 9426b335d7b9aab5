"""Markdown as models write it: markdown-it, with a few more rules.

`client_js/pages/chat/markdown/dialect.js` is its twin, and `tests/markdown_vectors.json` tests both.
"""

import re
from itertools import pairwise
from typing import Any

from linkify_it import LinkifyIt  # type: ignore[import-untyped]
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

_CJK = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef]")
_STARS = re.compile(r"\*+")
# A product, a power, and a wildcard in a path
_LITERAL_STARS = re.compile(r"(?<=[0-9A-Za-z)])(?:\*(?=[0-9A-Za-z(])|\*\*(?=[0-9]))|(?<=/)\*\*?(?=/)")
_INLINE_FORMULA = re.compile(
    r"\\\(((?:(?!\\[()]).)+)\\\)"
    # Without a sign of mathematics, these are escaped brackets, as in \[1\].
    r"|\\\[(?=[^\[\]]*[=^_{]| )((?:(?!\\[\[\]]).)+)\\\]"
    r"|\$\$([^$`]+)\$\$"
    # Not prices, such as "$5 or $10", and not a shell's "$HOME/$USER"
    r"|(?<![0-9A-Za-z$])\$(?![\s),.])([^$`\n]+)(?<![\s(\\])\$(?![0-9A-Za-z{(])",
    re.DOTALL,
)
FORMULA_ENDS = {"$$": "$$", "\\[": "\\]"}
# The look-behind spares a pattern such as [^abc], which has a space before it.
_FOOTNOTE = re.compile(r"\[\^([0-9]+)\]|(?<!\s)\[\^([A-Za-z][0-9A-Za-z_-]*)\]")
_FOOTNOTE_TEXT = re.compile(r"(\[\^[0-9A-Za-z_-]+\]):(.*)")
_TASK = re.compile(r"\[([ xX])\] ")
_AFTER_ADDRESS = re.compile(r"\*\*|\[\^|[|，。、；：！？（）【】「」《》“”]")
_TABLE_RULE = re.compile(r"(?=.*-)(?=.*\|)[-:|> \t]+")
_PIPE = re.compile(r"(?<!\\)\|")
_VERBATIM = re.compile(f"`[^`]+`|{_INLINE_FORMULA.pattern}")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_LONGEST_ADDRESS = 10_000


def parser(renderer: type[RendererHTML] = RendererHTML) -> MarkdownIt:
    """Adds the tokens `math_inline`, `math_block`, `footnote` and `checkbox`. Raw HTML stays text."""
    markdown = MarkdownIt(
        "js-default", {"html": False, "breaks": True, "linkify": True}, renderer_cls=renderer
    )
    markdown.linkify = _Addresses()
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    markdown.block.ruler.before("table", "math_block", _formula_block, {"alt": interrupts})
    markdown.block.ruler.before("reference", "footnote_text", _footnote_text, {"alt": interrupts})
    markdown.inline.ruler.before("escape", "math_inline", _inline_formula)
    markdown.inline.ruler.before("emphasis", "stars", _stars)
    markdown.inline.ruler.after("image", "footnote", _footnote)
    markdown.core.ruler.before("block", "hide_pipes", _hide_pipes)
    markdown.core.ruler.after("block", "show_pipes", _show_pipes)
    markdown.core.ruler.after("inline", "tasks", _tasks)
    markdown.core.ruler.after("inline", "cell_breaks", _cell_breaks)
    return markdown


class _Addresses(LinkifyIt):  # type: ignore[misc]
    def match(self, text: str) -> list[Any]:
        """`main.py` is a file, and not a site in Paraguay."""
        return [it for it in super().match(text) or [] if it.schema or it.raw.startswith("www.")]

    def match_at_start(self, text: str) -> Any:
        """Chinese has no space to end an address."""
        return super().match_at_start(_AFTER_ADDRESS.split(text[:_LONGEST_ADDRESS], maxsplit=1)[0])


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _paragraph(state: StateBlock, text: str, **attributes: str) -> None:
    state.push("paragraph_open", "p", 1).attrs |= attributes
    inline = state.push("inline", "", 0)
    inline.content, inline.children = text, []
    state.push("paragraph_close", "p", -1)


def _formula_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Like a code fence, an opening mark on a line of its own needs no closing one."""
    closer = FORMULA_ENDS.get(_line(state, start)[:2])
    if not closer or state.is_code_block(start):
        return False
    lines, after = [_line(state, start)[2:]], start + 1
    while closer not in lines[-1] and after < end:
        line = _line(state, after)
        if state.sCount[after] < state.blkIndent if line else lines[0]:
            break
        if lines[0] and line.startswith("\\["):
            break
        lines.append(line)
        after += 1
    formula, closed, rest = "\n".join(lines).partition(closer)
    if lines[0] and (not closed or len(lines) == 1):
        return False
    if not silent:
        token = state.push("math_block", "math", 0)
        token.content, token.markup = formula.strip(), _line(state, start)[:2]
        if rest:
            _paragraph(state, rest.strip())
        state.line = after
    return True


def _inline_formula(state: StateInline, silent: bool) -> bool:
    if not (found := _INLINE_FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("math_inline", "math", 0)
        token.content = "".join(found.groups("")).strip()
        token.markup = found[0]
        token.meta["display"] = found[0][:2] in FORMULA_ENDS
    state.pos = found.end()
    return True


def _stars(state: StateInline, silent: bool) -> bool:
    """CommonMark won't close `**结论：**本季度`, as it expects a space after punctuation."""
    if silent or not (run := _STARS.match(state.src, state.pos, state.posMax)):
        return False
    before = state.src[state.pos - 1] if state.pos else " "
    after = state.src[run.end()] if run.end() < state.posMax else " "
    if _LITERAL_STARS.match(state.src, state.pos, state.posMax):
        state.push("text", "", 0).content = run[0]
    elif _CJK.search(before + after):
        for star in run[0]:
            state.push("text", "", 0).content = star
            place = len(state.tokens) - 1
            state.delimiters.append(
                Delimiter(ord(star), len(run[0]), place, -1, not after.isspace(), not before.isspace())
            )
    else:
        return False
    state.pos = run.end()
    return True


def _footnote(state: StateInline, silent: bool) -> bool:
    """A mark doesn't wait for its note, and a note stays in place: a draft's footnotes never move or change."""
    if silent or not (found := _FOOTNOTE.match(state.src, state.pos, state.posMax)):
        return False
    state.push("footnote", "sup", 0).content = found[1] or found[2]
    state.pos = found.end()
    return True


def _footnote_text(state: StateBlock, start: int, _end: int, silent: bool) -> bool:
    if state.is_code_block(start) or not (found := _FOOTNOTE_TEXT.match(_line(state, start))):
        return False
    if not silent:
        _paragraph(state, found[1] + found[2], **{"class": "footnote"})
        state.line = start + 1
    return True


def _tasks(state: StateCore) -> None:
    for item, inline in zip(state.tokens, state.tokens[2:], strict=False):
        if item.type != "list_item_open" or not inline.children or not (task := _TASK.match(inline.content)):
            continue
        first = inline.children[0]
        if first.content.startswith(task[0]):
            first.content = first.content[3:]
            meta = {"checked": task[1] != " ", "label": inline.content[4:]}
            inline.children.insert(0, Token("checkbox", "input", 0, meta=meta))
            item.attrs["class"] = "task"


def _count_cells(row: str) -> int:
    return len(_PIPE.split(re.sub(r"^[> \t]*\|?|\|[ \t]*$", "", row)))


def _hide_pipes(state: StateCore) -> None:
    """In a row with too many cells, the pipes in formulas and code are no borders.

    NUL stands for them while the table is read, as markdown-it has removed it from the text.
    """
    lines, columns = [], 0
    for line, following in pairwise([*state.src.split("\n"), ""]):
        if not line.strip(" \t"):
            columns = 0
        elif not columns and _TABLE_RULE.fullmatch(following):
            columns = _count_cells(following)
        is_crowded = columns and _count_cells(line) > columns
        lines.append(_VERBATIM.sub(lambda it: _PIPE.sub("\0", it[0]), line) if is_crowded else line)
    state.src = "\n".join(lines)


def _show_pipes(state: StateCore) -> None:
    for token in state.tokens:
        token.content = token.content.replace("\0", "|")


def _cell_breaks(state: StateCore) -> None:
    """A table's cell has no other way to start a line than `<br>`."""
    for cell, inline in pairwise(state.tokens):
        if cell.type not in ("td_open", "th_open"):
            continue
        children = []
        for child in inline.children or []:
            children.append(child)
            if child.type == "text":
                child.content, *rest = _LINE_BREAK.split(child.content)
                for line in rest:
                    children += [
                        Token("hardbreak", "br", 0),
                        Token("text", "", 0, content=line, level=child.level),
                    ]
        inline.children = children
