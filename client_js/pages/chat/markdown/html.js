/** A model's Markdown as HTML that is safe to put in a page: the twin of the hub's `core/text/markdown.py`. */
/** @import {Token} from "markdown-it" */
import { parser } from "./dialect.js";
import { closeMarks } from "./marks.js";

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const LINK = ' target="_blank" rel="noopener noreferrer nofollow"';

const markdown = parser();
const { renderer, options } = markdown;
const { escapeHtml } = markdown.utils;
markdown.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

// A block with Arabic or Hebrew in it runs the way that its first letter does.
markdown.core.ruler.push("directions", ({ tokens }) => {
  let [block] = tokens;
  for (const token of tokens) {
    if (token.level === 0) block = token;
    else if (token.type === "inline" && RIGHT_TO_LEFT.test(token.content)) block.attrSet("dir", "auto");
  }
});

/** Text that is not Markdown. What scrolls must be within the keyboard's reach. @param {string} text */
export const renderPlain = (text) => `<pre tabindex="0"><code>${escapeHtml(text)}</code></pre>\n`;

/** The page's policy forbids `style` attributes. @param {Token} token */
function cell(token) {
  const side = String(token.attrGet("style") ?? "").replace("text-align:", "");
  return side ? `<${token.tag} class="${side}">` : `<${token.tag}>`;
}

/** @type {Record<string, (token: Token) => string>} */
const RULES = {
  link_open: (token) => `<a${renderer.renderAttrs(token)}${LINK}>`,
  // Loading an image would send its address, and whatever the model put in it, to any host.
  image(token) {
    const address = String(token.attrGet("src"));
    const words = renderer.renderInlineAsText(token.children ?? [], options, {}) || address;
    return `<a href="${escapeHtml(address)}"${LINK}>${escapeHtml(words)}</a>`;
  },
  fence: ({ content }) => renderPlain(content),
  code_block: ({ content }) => renderPlain(content),
  table_open: (token) => `<div class="table" tabindex="0"${renderer.renderAttrs(token)}><table>\n`,
  table_close: () => "</table></div>\n",
  td_open: cell,
  th_open: cell,
  math_inline({ content, meta }) {
    const [opener, closer] = meta?.display ? "[]" : "()";
    return `<span class="math">\\${opener}${escapeHtml(content)}\\${closer}</span>`;
  },
  math_block: ({ content }) => `<div class="math">\\[${escapeHtml(content)}\\]</div>\n`,
  footnote: ({ content }) => `<sup>[${escapeHtml(content)}]</sup>`,
  checkbox: ({ meta }) =>
    `<input type="checkbox" aria-label="${escapeHtml(String(meta?.label))}" disabled${meta?.checked ? " checked" : ""}>`,
};
for (const [type, draw] of Object.entries(RULES)) renderer.rules[type] = (tokens, at) => draw(tokens[at]);

/**
 * The links that these texts define, as `[1]: https://…` does. It is JSON, so that it compares by value.
 * @param {string[]} texts
 */
export function linksIn(...texts) {
  const env = { references: {} };
  for (const text of texts) if (text.includes("]:")) markdown.block.parse(text, markdown, env, []);
  return JSON.stringify(env.references);
}

/**
 * Raw HTML stays text, images become links, and links lead only to the web or to mail.
 * @param {string} text
 * @param {string} [links] From `linksIn`, for a text that is one piece of an answer.
 */
export const render = (text, links = "{}") => markdown.render(text, { references: JSON.parse(links) });

/**
 * Renders a text that will go on. `settled` is the HTML of its first `length` characters, which only other `links`
 * can change, and `open` is the HTML of the rest.
 * @param {string} text
 * @param {string} links
 */
export function renderSoFar(text, links) {
  const env = { references: JSON.parse(links) };
  const tokens = markdown.parse(text, env);
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const starts = tokens.flatMap(({ level, map }, index) =>
    level === 0 && map && lines[map[0] - 1]?.trim() === "" ? [{ index, line: map[0] }] : [],
  );
  // The last block may still turn out to belong to the one before: "2" becomes "2. Second".
  const { index = 0, line = 0 } = starts.at(-2) ?? {};
  return {
    settled: renderer.render(tokens.slice(0, index), options, env),
    open: renderer.render(tokens.slice(index), options, env),
    length: lines.slice(0, line).join("").length,
  };
}

/**
 * A draft without the marks that only look wrong because their other half is still to come.
 * @param {string} draft
 */
export function withoutLooseEnds(draft) {
  const text = draft
    .replace(/(?<![$\\])\$$/, "") // ends a formula or starts a price: only the next character tells
    .replace(/(^|\n\n)\|.*\n?[-|: ]*$/, "$1") // a table's head
    .replace(/(^|\n)[-=*#`$ ]+$/, "$1");
  return closeMarks(text);
}
