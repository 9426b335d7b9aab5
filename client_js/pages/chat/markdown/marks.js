/** Markdown that was cut short: the twin of the hub's `core/text/marks.py`. */

const FENCE = /^ *(```|~~~)/gm;
// An escape, a product or a power, which are skipped; a mark; a link that ends inside its address
const MARK =
  /\\[^`]|[0-9A-Za-z)]\*(?:\*(?=[0-9])|(?=[0-9A-Za-z(]))|`+|\*+|~~|!?\[([^[\]`]*)\]\((?:h[^)\s]*)?$/g;
const NO_OPENER_AFTER = /[\w)/^.]/;
const NO_OPENER_BEFORE = /^([\s/.,)\]]|['"](?![\p{L}\p{N}_])|(kw)?args\b)/u;

/**
 * Closes the bold, italics, strikethrough and code that its last line leaves open. Half a link becomes its words.
 * @param {string} text
 * @returns {string}
 */
export function closeMarks(text) {
  const start = text.lastIndexOf("\n") + 1;
  let line = text.slice(start);
  if ((text.match(FENCE) ?? []).length % 2 || line.match(FENCE)) return text;
  /** @type {{mark: string, at: number}[]} Innermost first. */
  const opened = [];
  for (const { 0: mark, 1: words, index: at } of line.matchAll(MARK)) {
    const [top, before] = [opened[0]?.mark ?? " ", line[at - 1] ?? " "];
    if (top[0] === "`") {
      if (mark === top) opened.shift();
    } else if (words !== undefined) return closeMarks(text.slice(0, start + at) + words);
    else if (mark[0] === top && before.trim()) {
      for (const each of mark) if (opened[0]?.mark === each) opened.shift();
    } else if (mark[0] === "`") opened.unshift({ mark, at });
    else if (
      "*~".includes(mark[0]) &&
      !NO_OPENER_AFTER.test(before) &&
      !NO_OPENER_BEFORE.test(line.slice(at + mark.length))
    ) {
      [...mark].forEach((each, place) => opened.unshift({ mark: each, at: at + place }));
    }
  }
  if (opened.length) line = line.trimEnd();
  while (opened.length && opened[0].at + opened[0].mark.length === line.length) {
    line = line.slice(0, opened.shift()?.at).trimEnd(); // nothing came after it
  }
  return text.slice(0, start) + line + opened.map(({ mark }) => mark).join("");
}
