import { el, place } from "../dom.js";
import { number } from "./words.js";

const COLORS = 4;
const MOST_BARS = 400;

/** @typedef {{title?: unknown, unit?: unknown, labels: unknown[], series: {name: unknown, values: number[]}[]}} Chart */

/**
 * @param {any} value
 * @returns {value is Chart}
 */
const isChart = (value) =>
  Array.isArray(value?.labels) &&
  Array.isArray(value.series) &&
  value.labels.length * value.series.length <= MOST_BARS &&
  value.series.every((/** @type {any} */ each) => Array.isArray(each?.values));

/** @param {unknown} value */
const label = (value) => (typeof value === "object" || value === undefined ? "" : String(value));

/** A bar chart, with a table for screen readers. Null if the value has another shape. @param {unknown} chart */
export function drawChart(chart) {
  if (!isChart(chart)) return null;
  const { labels, series } = chart;
  const values = series.flatMap((each) => each.values.slice(0, labels.length)).filter(Number.isFinite);
  const ticks = roundTicks(Math.min(0, ...values), Math.max(0, ...values));
  if (!values.length || !ticks.length) return null;
  const height = (/** @type {number} */ value) => (value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0]);
  const color = (/** @type {number} */ index) => `series-${index % COLORS}`;
  const figure = (/** @type {number} */ value) => (Number.isFinite(value) ? number(value) : "");

  const rules = ticks.map((tick) =>
    place(el("div", "rule", el("span", {}, number(tick, { notation: "compact" }))), { bottom: height(tick) }),
  );
  const groups = labels.map((_, at) => {
    const columns = series.map(({ name, values }, index) => {
      const value = Number.isFinite(values[at]) ? values[at] : 0;
      const bar = el("div", {
        className: value < 0 ? "below" : "",
        title: `${label(name)}: ${figure(values[at])}`,
      });
      place(bar, { bottom: height(Math.min(0, value)), height: Math.abs(height(value) - height(0)) });
      return el("div", `column ${color(index)}`, bar);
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
  const unit = label(chart.unit);
  return el(
    "figure",
    "chart",
    el(
      "figcaption",
      {},
      el("b", {}, label(chart.title), unit && el("span", "muted", ` (${unit})`)),
      ...series.map(({ name }, index) => el("span", `key ${color(index)}`, label(name))),
    ),
    el("div", { className: "plot", "aria-hidden": true }, ...rules, ...groups),
    el(
      "div",
      { className: "labels", "aria-hidden": true },
      ...labels.map((name) => el("span", "clip", label(name))),
    ),
    el("div", "unseen", el("table", {}, head, ...rows)),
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
