"""A model's Markdown as HTML that is safe to put in a page."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from afterword.core.text.dialect import parser

_SCHEMES = ("http://", "https://", "mailto:")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class _Renderer(RendererHTML):
    """markdown-it calls the method that is named after a token's type."""

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        tokens[idx].attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}
        return self.renderToken(tokens, idx, options, env)

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # Loading an image would send its address, and whatever the model put in it, to any host.
        address = str(tokens[idx].attrs["src"])
        words = self.renderInlineAsText(tokens[idx].children, options, env) or address
        link = Token("link_open", "a", 1, attrs={"href": address})
        return f"{self.link_open([link], 0, options, env)}{escapeHtml(words)}</a>"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return render_plain(tokens[idx].content)

    code_block = fence

    def table_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return f'<div class="table" tabindex="0"{self.renderAttrs(tokens[idx])}><table>\n'

    def table_close(self, *_: Any) -> str:
        return "</table></div>\n"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The page's policy forbids `style` attributes.
        if style := tokens[idx].attrs.pop("style", None):
            tokens[idx].attrs["class"] = str(style).removeprefix("text-align:")
        return self.renderToken(tokens, idx, options, env)

    th_open = td_open

    def math_inline(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        opener, closer = "[]" if tokens[idx].meta["display"] else "()"
        return f'<span class="math">\\{opener}{escapeHtml(tokens[idx].content)}\\{closer}</span>'

    def math_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return f'<div class="math">\\[{escapeHtml(tokens[idx].content)}\\]</div>\n'

    def footnote(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return f"<sup>[{escapeHtml(tokens[idx].content)}]</sup>"

    def checkbox(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        label, checked = tokens[idx].meta["label"], " checked" if tokens[idx].meta["checked"] else ""
        return f'<input type="checkbox" aria-label="{escapeHtml(label)}" disabled{checked}>'


def _mark_directions(state: StateCore) -> None:
    """A block with Arabic or Hebrew in it runs the way that its first letter does."""
    for token in state.tokens:
        if token.level == 0:
            block = token
        elif token.type == "inline" and _RIGHT_TO_LEFT.search(token.content):
            block.attrs["dir"] = "auto"


_MARKDOWN = parser(_Renderer)
_MARKDOWN.validateLink = lambda url: url.lower().startswith(_SCHEMES)  # type: ignore[method-assign]
_MARKDOWN.core.ruler.push("directions", _mark_directions)


def render(text: str) -> str:
    """Raw HTML stays text, images become links, and links lead only to the web or to mail."""
    html: str = _MARKDOWN.render(text)
    return html


def render_plain(text: str) -> str:
    """Text that is not Markdown, such as a job's output."""
    # What scrolls must be within the keyboard's reach.
    return f'<pre tabindex="0"><code>{escapeHtml(text)}</code></pre>\n'
