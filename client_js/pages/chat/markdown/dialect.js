/**
 * Markdown as models write it: markdown-it, with a few more rules.
 * `server/afterword/core/text/dialect.py` is its twin, and `tests/markdown_vectors.json` tests both.
 */
/** @import {StateBlock, StateCore, StateInline} from "markdown-it" */
import MarkdownIt from "../../vendor/markdown-it/markdown-it.esm.min.mjs";

const CJK = /[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef]/;
const STARS = /\*+/y;
// A product, a power, and a wildcard in a path
const LITERAL_STARS = /(?<=[0-9A-Za-z)])(?:\*(?=[0-9A-Za-z(])|\*\*(?=[0-9]))|(?<=\/)\*\*?(?=\/)/y;
const INLINE_FORMULAS = [
  /\\\(((?:(?!\\[()]).)+)\\\)/sy,
  // Without a sign of mathematics, these are escaped brackets, as in \[1\].
  /\\\[(?=[^[\]]*[=^_{]| )((?:(?!\\[[\]]).)+)\\\]/sy,
  /\$\$([^$`]+)\$\$/y,
  // Not prices, such as "$5 or $10", and not a shell's "$HOME/$USER"
  /(?<![0-9A-Za-z$])\$(?![\s),.])([^$`\n]+)(?<![\s(\\])\$(?![0-9A-Za-z{(])/y,
];
/** @type {Record<string, string | undefined>} */
const FORMULA_ENDS = { $$: "$$", "\\[": "\\]" };
// The look-behind spares a pattern such as [^abc], which has a space before it.
const FOOTNOTE = /\[\^([0-9]+)\]|(?<!\s)\[\^([A-Za-z][\w-]*)\]/y;
const FOOTNOTE_TEXT = /^(\[\^[\w-]+\]):(.*)/;
const TASK = /^\[([ xX])\] /;
const AFTER_ADDRESS = /\*\*|\[\^|[|，。、；：！？（）【】「」《》“”]/;
const TABLE_RULE = /^(?=.*-)(?=.*\|)[-:|> \t]+$/;
const PIPE = /(?<!\\)\|/g;
const VERBATIM = new RegExp(["`[^`]+`", ...INLINE_FORMULAS.map(({ source }) => source)].join("|"), "g");
const LINE_BREAK = /<br ?\/?>/i;
const LONGEST_ADDRESS = 10_000;

/** Adds the tokens `math_inline`, `math_block`, `footnote` and `checkbox`. Raw HTML stays text. */
export function parser() {
  const markdown = new MarkdownIt({ html: false, breaks: true, linkify: true });
  const addresses = markdown.linkify.set({ fuzzyLink: true });
  const [match, matchAtStart] = [addresses.match.bind(addresses), addresses.matchAtStart.bind(addresses)];
  // `main.py` is a file, and not a site in Paraguay.
  addresses.match = (text) => (match(text) ?? []).filter((it) => it.schema || it.raw.startsWith("www."));
  // Chinese has no space to end an address.
  addresses.matchAtStart = (text) => matchAtStart(text.slice(0, LONGEST_ADDRESS).split(AFTER_ADDRESS, 1)[0]);

  const alt = ["paragraph", "reference", "blockquote", "list"];
  markdown.block.ruler.before("table", "math_block", formulaBlock, { alt });
  markdown.block.ruler.before("reference", "footnote_text", footnoteText, { alt });
  markdown.inline.ruler.before("escape", "math_inline", inlineFormula);
  markdown.inline.ruler.before("emphasis", "stars", stars);
  markdown.inline.ruler.after("image", "footnote", footnote);
  markdown.core.ruler.before("block", "hide_pipes", hidePipes);
  markdown.core.ruler.after("block", "show_pipes", showPipes);
  markdown.core.ruler.after("inline", "tasks", tasks);
  markdown.core.ruler.after("inline", "cell_breaks", cellBreaks);
  return markdown;
}

/**
 * @param {StateInline} state
 * @param {RegExp} pattern
 */
function matchHere(state, pattern) {
  pattern.lastIndex = state.pos;
  const found = pattern.exec(state.src);
  return pattern.lastIndex <= state.posMax ? found : null;
}

/** @type {(state: StateBlock, number: number) => string} */
const lineOf = (state, number) =>
  state.src.slice(state.bMarks[number] + state.tShift[number], state.eMarks[number]).trimEnd();

/** @type {(state: StateBlock, number: number) => boolean} */
const isCode = (state, number) => state.sCount[number] - state.blkIndent >= 4;

/**
 * @param {StateBlock} state
 * @param {string} content
 */
function paragraph(state, content) {
  const opener = state.push("paragraph_open", "p", 1);
  Object.assign(state.push("inline", "", 0), { content, children: [] });
  state.push("paragraph_close", "p", -1);
  return opener;
}

/**
 * Like a code fence, an opening mark on a line of its own needs no closing one.
 * @type {(state: StateBlock, start: number, end: number, silent: boolean) => boolean}
 */
function formulaBlock(state, start, end, silent) {
  const closer = FORMULA_ENDS[lineOf(state, start).slice(0, 2)];
  if (!closer || isCode(state, start)) return false;
  const lines = [lineOf(state, start).slice(2)];
  let after = start + 1;
  for (; !lines[lines.length - 1].includes(closer) && after < end; after++) {
    const line = lineOf(state, after);
    if (line ? state.sCount[after] < state.blkIndent : lines[0]) break;
    if (lines[0] && line.startsWith("\\[")) break;
    lines.push(line);
  }
  const [formula, ...rest] = lines.join("\n").split(closer);
  if (lines[0] && (!rest.length || lines.length === 1)) return false;
  if (silent) return true;
  Object.assign(state.push("math_block", "math", 0), { content: formula.trim(), map: [start, after] });
  if (rest.join(closer)) paragraph(state, rest.join(closer).trim());
  state.line = after;
  return true;
}

/** @type {(state: StateInline, silent: boolean) => boolean} */
function inlineFormula(state, silent) {
  const found = INLINE_FORMULAS.map((pattern) => matchHere(state, pattern)).find(Boolean);
  if (!found) return false;
  if (!silent) {
    const meta = { display: found[0].slice(0, 2) in FORMULA_ENDS };
    Object.assign(state.push("math_inline", "math", 0), { content: found[1].trim(), meta });
  }
  state.pos += found[0].length;
  return true;
}

/**
 * CommonMark won't close `**结论：**本季度`, as it expects a space after punctuation.
 * @type {(state: StateInline, silent: boolean) => boolean}
 */
function stars(state, silent) {
  const run = !silent && matchHere(state, STARS)?.[0];
  if (!run) return false;
  const end = state.pos + run.length;
  const [before, after] = [state.src[state.pos - 1] ?? " ", end < state.posMax ? state.src[end] : " "];
  if (matchHere(state, LITERAL_STARS)) state.push("text", "", 0).content = run;
  else if (!CJK.test(before + after)) return false;
  else {
    const [open, close] = [/\S/.test(after), /\S/.test(before)];
    for (const star of run) {
      state.push("text", "", 0).content = star;
      const token = state.tokens.length - 1;
      state.delimiters.push({ marker: star.charCodeAt(0), length: run.length, token, end: -1, open, close });
    }
  }
  state.pos = end;
  return true;
}

/**
 * A mark doesn't wait for its note, and a note stays in place: a draft's footnotes never move or change.
 * @type {(state: StateInline, silent: boolean) => boolean}
 */
function footnote(state, silent) {
  const found = !silent && matchHere(state, FOOTNOTE);
  if (!found) return false;
  state.push("footnote", "sup", 0).content = found[1] ?? found[2];
  state.pos += found[0].length;
  return true;
}

/** @type {(state: StateBlock, start: number, end: number, silent: boolean) => boolean} */
function footnoteText(state, start, _end, silent) {
  const found = !isCode(state, start) && FOOTNOTE_TEXT.exec(lineOf(state, start));
  if (!found) return false;
  if (silent) return true;
  paragraph(state, found[1] + found[2]).attrSet("class", "footnote");
  state.line = start + 1;
  return true;
}

/** @param {StateCore} state */
function tasks(state) {
  state.tokens.forEach((item, index) => {
    const { content = "", children } = state.tokens[index + 2] ?? {};
    const task = item.type === "list_item_open" && TASK.exec(content);
    if (!task || !children?.[0].content.startsWith(task[0])) return;
    children[0].content = children[0].content.slice(3);
    const meta = { checked: task[1] !== " ", label: content.slice(4) };
    children.unshift(Object.assign(new state.Token("checkbox", "input", 0), { meta }));
    item.attrSet("class", "task");
  });
}

/** @param {string} row */
const countCells = (row) => row.replace(/^[> \t]*\|?|\|[ \t]*$/g, "").split(PIPE).length;

/**
 * In a row with too many cells, the pipes in formulas and code are no borders. NUL stands for them while the
 * table is read, as markdown-it has removed it from the text.
 * @param {StateCore} state
 */
function hidePipes(state) {
  let columns = 0;
  const lines = state.src.split("\n").map((line, index, all) => {
    if (/^[ \t]*$/.test(line)) columns = 0;
    else if (!columns && TABLE_RULE.test(all[index + 1] ?? "")) columns = countCells(all[index + 1]);
    return columns && countCells(line) > columns
      ? line.replace(VERBATIM, (it) => it.replace(PIPE, "\0"))
      : line;
  });
  state.src = lines.join("\n");
}

/** @param {StateCore} state */
function showPipes({ tokens }) {
  for (const token of tokens) token.content = token.content.replaceAll("\0", "|");
}

/** A table's cell has no other way to start a line than `<br>`. @param {StateCore} state */
function cellBreaks(state) {
  state.tokens.forEach((cell, index) => {
    if (cell.type !== "td_open" && cell.type !== "th_open") return;
    const inline = state.tokens[index + 1];
    inline.children = (inline.children ?? []).flatMap((child) => {
      if (child.type !== "text") return child;
      return child.content
        .split(LINE_BREAK)
        .flatMap((content) => [
          new state.Token("hardbreak", "br", 0),
          Object.assign(new state.Token("text", "", 0), { content, level: child.level }),
        ])
        .slice(1);
    });
  });
}
