"""Markdown in, a short line of readable text out."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from afterword.core.text.dialect import FORMULA_ENDS, parser
from afterword.core.text.marks import close_marks

OPENING = 4000

# Struck-out words keep their marks, or they would read as if they still held. Addresses stay as written.
_MARKDOWN = parser().disable(["strikethrough", "linkify", "autolink"])
_THOUGHTS = re.compile(r"(?:\s*<(think|thinking)>.*?(?:</\1>|\Z))+", re.DOTALL)
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_COLOR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A bold span that the draft cut off. `2**8` is a power.
_STRAY_BOLD = re.compile(r"(?:^|(?<=\s))\*\*(?=[^\s*])")
# Marks that Markdown would take as its own, in what is plainly a path, a pattern or a name from code.
_QUOTED = re.compile(
    r"""(?=[*_(\['"\\>]|http|[A-Za-z]:)(?:"""  # only for speed
    r"(?<!\*)\*(?=/|\.[a-z]|args\b)|(?<=/)\*(?!\*)|(?<=/)\*\*(?=/)|\*\*(?=kwargs\b|/\*)"
    r"""|\(\*\)|\[\*\]|'\*'|"\*"|(?<=\w\.)\*(?=,| FROM\b)"""
    r"|\b__[a-z][a-z0-9_]*__\b|(?<=/)_+|https?://[^\s*]+"
    r"|(?<![A-Za-z])[A-Za-z]:\\[^\s*`]*(?:(?<=\\)\*[^\s*`]*)*|\\\\[A-Za-z][\w.-]*\\"
    # A regular expression's dot, and a comparison that would open a quotation
    r"|(?<![0-9])\\\.|\\\.(?=\S)|(?<![^\n])>(?==| ?[-$€£¥]?[0-9]+(?![0-9]*[.)] )))"
)
_BORDERS = re.compile(r"^ *(?:```|~~~).*|^[-:| ]+$|^\||(?<= )\|(?= |$)|\|$|<br ?/?>", re.MULTILINE)
_HIDE = str.maketrans("*_\\>", "\ufdd0\ufdd1\ufdd2\ufdd3")
_SHOW = {hidden: mark for mark, hidden in _HIDE.items()}
_SENTENCE_END = re.compile(r"""[。！？]+[”’」』）]*|[.!?…।؟]+["'”’)]*(?= (?![a-z]))""")
_NOT_A_SENTENCE = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|No|Fig|approx|e\.g|i\.e|[A-Z])|(?:[:;.!?] |[：；。！？])\d+)\.$"
)
_PUNCTUATION = ".!?…:;,。！？：；，、"
_JOINER = "\u200d"


def summarize(markdown: str, limit: int = 280) -> str:
    """The opening of a draft as one line of plain text, `limit` characters at most.

    Only the first OPENING characters after a model's thoughts are read. Code blocks count only if there is
    nothing else.
    """
    start = _end_of_thoughts(markdown)
    source = _COLOR_CODE.sub("", markdown[start : start + OPENING])
    # A table's rows are padded to its width, so an absurdly wide one would cost a second.
    source = "\n".join(
        line.replace("|", " ") if line.count("|") > 40 else line for line in source.split("\n")
    )
    tokens = _parse(source)
    text = _join(_blocks(tokens)) or " ".join(token.content for token in tokens)
    return shorten(text.translate(_SHOW), limit)


def without_marks(excerpt: str) -> str:
    """Lines from anywhere in a Markdown text, where a table may lack its head and a code block its start."""
    tokens = _parse(_BORDERS.sub(" ", excerpt))
    texts = (_inline(it) if it.type == "inline" else it.content for it in tokens)
    return one_line(" ".join(texts).translate(_SHOW))


def one_line(text: str) -> str:
    """No line breaks, control characters, lone surrogates or overrides of the writing direction."""
    return " ".join(_UNPRINTABLE.sub("", text).split())


def shorten(text: str, limit: int) -> str:
    """One line that ends with a sentence; failing that, with a whole word or character and an ellipsis."""
    text = one_line(text)
    if len(text) <= limit:
        return text
    if limit < 1:
        return ""
    ends = [match.end() for match in _SENTENCE_END.finditer(text, 0, limit + 2)]
    for end in reversed(ends):
        if limit / 3 <= end <= limit and not _NOT_A_SENTENCE.search(text, max(0, end - 10), end):
            return text[:end]
    end = text.rfind(" ", 0, limit)
    if end < limit * 0.8:
        end = limit - 1
        while end > 0 and _splits_a_character(text, end):
            end -= 1
    return text[:end].rstrip(" ,;:，；：、") + "…"


def _parse(source: str) -> list[Token]:
    return _MARKDOWN.parse(close_marks(_QUOTED.sub(lambda quoted: quoted[0].translate(_HIDE), source)))


def _end_of_thoughts(text: str) -> int:
    """Some models' templates open the block themselves, so that the text has only the closing tag."""
    if thoughts := _THOUGHTS.match(text):
        return thoughts.end()
    before, closer, _ = text.partition("</think>")
    is_mentioned = "<think>" in before or before.endswith((" ", "`", "'", '"', "(", "*"))
    return len(before) + len(closer) if closer and not is_mentioned else 0


def _blocks(tokens: Sequence[Token]) -> Iterator[tuple[str, str]]:
    """Each block's text, and the mark that sets it off from the next if it ends without one."""
    for index, token in enumerate(tokens):
        if token.type == "math_block":
            yield f"{token.markup}{token.content}{FORMULA_ENDS[token.markup]}", ""
        if token.type == "list_item_close" and (number := _number_before(tokens, index)):
            yield number, ""
        if token.type != "inline" or not (text := _inline(token).strip()):
            continue
        opener = tokens[index - 1]
        if number := _number_before(tokens, index - 1):
            text = f"{number} {text}"
        if opener.type == "heading_open":
            yield text, ":"
        elif opener.type in ("th_open", "td_open"):
            yield text, ";" if tokens[index + 2].type == "tr_close" else ","
        else:
            yield text, ";" if opener.hidden else "."


def _number_before(tokens: Sequence[Token], index: int) -> str:
    """A list item's number. It may be the whole answer, as in "42.", or a year that opens a sentence."""
    item = tokens[index - 1]
    return item.info + item.markup if item.type == "list_item_open" and item.info else ""


def _inline(token: Token) -> str:
    if token.children is not None:
        return "".join(map(_inline, token.children))
    if token.type in ("softbreak", "hardbreak"):
        return " "
    if token.type == "math_inline":
        return token.markup
    if token.type == "checkbox":
        return "[x]" if token.meta["checked"] else "[ ]"
    if token.type == "footnote":
        return f"[{token.content}]"
    return _STRAY_BOLD.sub("", token.content) if token.type == "text" else token.content


def _join(blocks: Iterator[tuple[str, str]]) -> str:
    joined, pending = "", ""
    for text, mark in blocks:
        joined += pending + text
        wide = unicodedata.east_asian_width(text[-1]) in "WF" and unicodedata.category(text[-1]) != "So"
        if text.rstrip("\"'”’)）」』")[-1:] in _PUNCTUATION:
            pending = "" if wide else " "
        else:
            pending = "：；，。"[":;,.".index(mark)] if wide else f"{mark} "
    return joined


def _splits_a_character(text: str, at: int) -> bool:
    """Whether a cut here parts a letter from its accent, or breaks up an emoji or a flag."""
    after = text[at]
    if _JOINER in (text[at - 1], after) or unicodedata.category(after).startswith("M"):
        return True
    if "\U0001f3fb" <= after <= "\U0001f3ff" or "\U000e0020" <= after <= "\U000e007f":
        return True
    start = at
    while start >= 0 and "\U0001f1e6" <= text[start] <= "\U0001f1ff":
        start -= 1
    return start < at and (at - start) % 2 == 0
