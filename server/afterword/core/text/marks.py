"""Markdown that was cut short. `client_js/pages/chat/markdown/marks.js` is its twin."""

import re

_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)
# An escape, a product or a power, which are skipped; a mark; a link that ends inside its address
_MARK = re.compile(
    r"\\[^`]|[0-9A-Za-z)]\*(?:\*(?=[0-9])|(?=[0-9A-Za-z(]))|`+|\*+|~~|!?\[([^\[\]`]*)\]\((?:h[^)\s]*)?$"
)
_NO_OPENER_AFTER = re.compile(r"[0-9A-Za-z_)/^.]")
_NO_OPENER_BEFORE = re.compile(r"""[\s/.,)\]]|['"](?!\w)|(?:kw)?args\b""")


def close_marks(text: str) -> str:
    """Closes the bold, italics, strikethrough and code that its last line leaves open. Half a link becomes its words.

    An underscore is left, as it more often begins a name.
    """
    start = text.rfind("\n") + 1
    if not any(mark in text[start:] for mark in "*~`["):
        return text
    if len(_FENCE.findall(text)) % 2 or _FENCE.match(text, start):
        return text
    opened: list[tuple[str, int]] = []
    for found in _MARK.finditer(text, start):
        mark, at, top = found[0], found.start(), opened[-1][0] if opened else " "
        before = text[at - 1] if at else " "
        if top[0] == "`":
            if mark == top:
                opened.pop()
        elif found[1] is not None:
            return close_marks(text[:at] + found[1])
        elif mark[0] == top[0] and not before.isspace():
            for _ in mark:
                if opened and opened[-1][0] == mark[0]:
                    opened.pop()
        elif mark[0] == "`":
            opened.append((mark, at))
        elif mark[0] in "*~" and not (
            _NO_OPENER_AFTER.match(before) or _NO_OPENER_BEFORE.match(text, found.end())
        ):
            opened += [(each, at + place) for place, each in enumerate(mark)]
    if opened:
        text = text.rstrip()
    while opened and opened[-1][1] + len(opened[-1][0]) == len(text):  # nothing came after it
        text = text[: opened.pop()[1]].rstrip(" \t")
    return text + "".join(mark for mark, _ in reversed(opened))
