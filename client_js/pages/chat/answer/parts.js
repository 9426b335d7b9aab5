/** @import {Run} from "../../../src/index.js" */
/** @import {Block, SourcePart} from "./blocks.js" */
/** @import {Action, Context} from "./context.js" */
import { arrange, el, fill, rowsIn } from "../../dom.js";
import { drawAsked, drawAuthor, drawSending, onChange } from "../controls.js";
import { drawFile } from "../files.js";
import { linksIn } from "../markdown/html.js";
import { Prose } from "../markdown/prose.js";
import { asksMe } from "../runs.js";
import { words } from "../words.js";
import { callList } from "./calls.js";
import { drawChart } from "./chart.js";
import { Field } from "./field.js";
import { drawQuestion } from "./question.js";

/**
 * @typedef {object} Moment
 * @property {Run} run
 * @property {readonly Action[]} actions
 * @property {boolean} isConnected
 * @property {boolean} isGrowing Whether this block is the one being written.
 * @property {boolean} isCut Whether the run was cut short in this block.
 * @property {string} links Those that any of the run's texts defines.
 */

/** @typedef {{element: HTMLElement, show: (block: any, moment: Moment) => void}} View */

/** An answer's blocks. Each keeps its element while the answer grows. */
export class Parts {
  element = el("div", "parts");
  #context;
  /** @type {Map<string, View>} */
  #views = new Map();

  /** @param {Context} context */
  constructor(context) {
    this.#context = context;
  }

  /**
   * @param {Block[]} blocks
   * @param {Pick<Moment, "run" | "actions" | "isConnected">} moment
   */
  show(blocks, moment) {
    const before = this.#views;
    const growing = blocks.findLast(({ kind }) => ["text", "reasoning", "calls", "question"].includes(kind));
    const { ended_at, partial } = moment.run;
    const links = linksIn(...blocks.flatMap((block) => (block.kind === "text" ? block.text : [])));
    /** @type {Record<string, number>} */
    const counts = {};
    this.#views = new Map();
    for (const block of blocks) {
      const key = block.kind + (counts[block.kind] = (counts[block.kind] ?? 0) + 1);
      const view = before.get(key) ?? VIEWS[block.kind](moment.run, this.#context);
      this.#views.set(key, view);
      const [isGrowing, isCut] = [block === growing && ended_at === null, block === growing && partial];
      view.show(block, { ...moment, isGrowing, isCut, links });
    }
    arrange(
      this.element,
      [...this.#views.values()].map(({ element }) => element),
    );
  }
}

/** @type {Record<Block["kind"], (run: Run, context: Context) => View>} */
const VIEWS = {
  text(run) {
    const prose = new Prose(run.format === "plain");
    return { element: prose.element, show: ({ text }, moment) => prose.show(text, moment) };
  },
  reasoning,
  calls() {
    const { element, show } = callList();
    return { element, show: ({ items }) => show(items) };
  },
  sources: () => listed({ className: "plain sources", "aria-label": words.sources }, drawSource),
  files: (_, { client }) => listed({ className: "plain files" }, (file) => drawFile(file, client)),
  chart() {
    const element = el("div");
    const draw = onChange((/** @type {unknown} */ chart) => fill(element, drawChart(chart)));
    return { element, show: (_, { run }) => draw(run.data.chart) };
  },
  question(run, { sender }) {
    const element = el("div");
    const draw = onChange((/** @type {string} */ json) => {
      const question = JSON.parse(json);
      const typed = new Field(run.session, `reply ${run.id} ${question.question}`);
      fill(
        element,
        drawQuestion(question, typed, (value, text) => sender.answer(run, question.question, value, text)),
      );
    });
    return {
      element,
      show({ part }, { run, actions, isConnected }) {
        const sent = actions.find(({ op, question }) => op === "answer" && question === part.question);
        const isStopping = actions.some(({ op }) => op === "cancel");
        const pending = sent
          ? { state: "answered", value: sent.value, isConnected }
          : isStopping && { state: "unanswered" };
        const waitsFor = asksMe(run) ? undefined : run.author;
        draw(JSON.stringify({ ...part, ...(part.state === "open" && { waitsFor, ...pending }) }));
      },
    };
  },
  message() {
    const element = el("div", "steered");
    const draw = onChange(
      (
        /** @type {unknown} */ input,
        /** @type {string} */ author,
        /** @type {boolean | null} */ isConnected,
      ) =>
        fill(element, drawAuthor(author), drawAsked(input), isConnected !== null && drawSending(isConnected)),
    );
    return {
      element,
      show: ({ input, author, isPending }, { isConnected }) =>
        draw(input, author, isPending ? isConnected : null),
    };
  },
};

/** Folded, and rendered only while it is open. @returns {View} */
function reasoning() {
  const [prose, summary] = [new Prose(), el("summary")];
  const element = el("details", "reasoning", summary);
  const entitle = onChange((/** @type {boolean} */ isGrowing) =>
    fill(summary, isGrowing ? words.thinking : words.reasoning),
  );
  return {
    element,
    show({ text }, moment) {
      entitle(moment.isGrowing);
      const draw = () => {
        if (!element.open) return;
        prose.show(text, { ...moment, links: linksIn(text) });
        arrange(element, [summary, prose.element]);
      };
      element.ontoggle = draw;
      draw();
    },
  };
}

/**
 * @param {Record<string, unknown>} properties
 * @param {(item: any) => Element} draw
 * @returns {View}
 */
function listed(properties, draw) {
  const element = el("ul", properties);
  const show = rowsIn(element, draw);
  return { element, show: ({ items }) => show(items) };
}

/** The site is named too, as the title is the model's word for it. @param {SourcePart} source */
function drawSource({ url, title }) {
  const site = /^https?:\/\//i.test(url) && URL.canParse(url) && new URL(url).hostname;
  const name = el("span", { className: "clip", dir: "auto" }, title || url);
  if (!site) return el("li", "chip", name);
  const link = { className: "chip", href: url, target: "_blank", rel: "noopener noreferrer nofollow" };
  return el("li", {}, el("a", link, name, title && el("small", "clip", site)));
}
