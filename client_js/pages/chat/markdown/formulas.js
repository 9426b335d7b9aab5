/** Temml turns TeX into MathML, which browsers lay out themselves. It is fetched for the first formula. */
import { el } from "../../dom.js";

const FOLDER = new URL("../../vendor/temml/", import.meta.url);
const page = /** @type {{temml?: typeof import("temml").default}} */ (globalThis);
let isRequested = false;

/** A formula that Temml can't read stays as it was written. @param {ParentNode} blocks */
export function typeset(blocks) {
  for (const formula of blocks.querySelectorAll(".math:not(:has(math))")) {
    if (!page.temml) return fetchTemml();
    const source = formula.textContent ?? "";
    const displayMode = source.startsWith("\\[");
    const typeset = el("span");
    try {
      page.temml.render(source.slice(2, -2), typeset, {
        displayMode,
        // Temml gives \pmb a `style` attribute, which the page's policy forbids.
        macros: { "\\pmb": "\\boldsymbol" },
        wrap: "tex",
        throwOnError: true,
        maxSize: [30, 400],
      });
      formula.replaceChildren(...typeset.childNodes);
      // A wide one scrolls, and what scrolls must be within the keyboard's reach.
      if (displayMode) formula.setAttribute("tabindex", "0");
    } catch {
      continue;
    }
  }
}

function fetchTemml() {
  if (isRequested) return;
  isRequested = true;
  const style = el("link", { rel: "stylesheet", href: new URL("Temml-Local.css", FOLDER) });
  const script = el("script", { src: new URL("temml.min.js", FOLDER), onload: () => typeset(document) });
  script.onerror = () => {
    style.remove();
    script.remove();
    setTimeout(fetchAgain, 5000);
  };
  document.head.append(style, script);
}

function fetchAgain() {
  isRequested = false;
  typeset(document);
}
