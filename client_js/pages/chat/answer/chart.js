import { el, place } from "../../dom.js";
import { number, words } from "../words.js";

const COLORS = 8;
const MOST_BARS = 400;
const MOST_LABELS = 6;
/** @type {Intl.NumberFormatOptions} Three decimals, or as many as a small number needs. */
const PRECISION = {
  maximumFractionDigits: 3,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
};

/** @typedef {{title?: unknown, unit?: unknown, labels: unknown[], series: {name: unknown, values: unknown[]}[]}} Chart */

/**
 * @param {any} value
 * @returns {value is Chart}
 */
const isChart = (value) =>
  Array.isArray(value?.labels) &&
  Array.isArray(value.series) &&
  value.series.every((/** @type {any} */ each) => Array.isArray(each?.values));

/** @param {unknown} value */
const label = (value) => (typeof value === "object" || value === undefined ? "" : String(value));

/** A Decimal arrives as its digits. @param {unknown} value */
const amount = (value) =>
  typeof value === "number" || (typeof value === "string" && value.trim()) ? Number(value) : NaN;

/**
 * A bar chart, with its values in a table that unfolds. With too many bars, or more series than colours, there is
 * only the table. Null if the value has another shape.
 * @param {unknown} chart
 */
export function drawChart(chart) {
  if (!isChart(chart)) return null;
  const { labels } = chart;
  const series = chart.series.map(({ name, values }) => ({
    name,
    values: labels.map((_, at) => amount(values[at])),
  }));
  const values = series.flatMap((each) => each.values).filter(Number.isFinite);
  const extreme = (/** @type {typeof Math.min} */ pick) => values.reduce((a, b) => pick(a, b), 0);
  const ticks = roundTicks(extreme(Math.min), extreme(Math.max));
  const fits = labels.length * series.length <= MOST_BARS && series.length <= COLORS;
  const labelStep = labels.length > 2 * MOST_LABELS ? Math.ceil(labels.length / MOST_LABELS) : 1;
  if (!values.length || !ticks.length) return null;
  const height = (/** @type {number} */ value) => (value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0]);
  const figure = (/** @type {number} */ value) => (Number.isFinite(value) ? number(value, PRECISION) : "");

  const rules = ticks.map((tick) =>
    place(el("div", "rule", el("span", {}, number(tick, { notation: "compact" }))), { bottom: height(tick) }),
  );
  const groups = (fits ? labels : []).map((_, at) => {
    const columns = series.map(({ name, values }, index) => {
      const value = Number.isFinite(values[at]) ? values[at] : 0;
      const bar = el("div", {
        className: value < 0 ? "below" : "",
        title: `${label(labels[at])} · ${label(name)}: ${figure(values[at])}`,
      });
      place(bar, { bottom: height(Math.min(0, value)), height: Math.abs(height(value) - height(0)) });
      return el("div", `column series-${index}`, bar);
    });
    return el("div", "group", ...columns);
  });
  const rows = labels.map((name, at) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, label(name)),
      ...series.map(({ values }) => el("td", {}, figure(values[at]))),
    ),
  );
  const head = el("tr", {}, el("td"), ...series.map(({ name }) => el("th", { scope: "col" }, label(name))));
  const names = labels
    .filter((_, at) => at % labelStep === 0)
    .map((name) => place(el("span", "clip", label(name)), { width: labelStep / labels.length }));
  const table = el("div", { className: "figures", tabIndex: 0 }, el("table", {}, head, ...rows));
  const unit = label(chart.unit);
  return el(
    "figure",
    "chart",
    el(
      "figcaption",
      {},
      el("b", {}, label(chart.title), unit && el("span", "muted", ` (${unit})`)),
      ...(fits ? series : []).map(({ name }, index) => el("span", `key series-${index}`, label(name))),
    ),
    fits && el("div", { className: "plot", "aria-hidden": true }, ...rules, ...groups),
    fits &&
      el("div", { className: labelStep > 1 ? "labels sparse" : "labels", "aria-hidden": true }, ...names),
    fits ? el("details", {}, el("summary", {}, words.values), table) : table,
  );
}

/**
 * About five round numbers that span both.
 * @param {number} low
 * @param {number} high
 */
function roundTicks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
}
