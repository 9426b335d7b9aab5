/** @import {IconName} from "../dom.js" */
import { AfterwordError } from "../../src/index.js";
import { asText, icon } from "../dom.js";
import en from "./locales/en.js";
import zh from "./locales/zh.js";

export const LANGUAGE_KEY = "afterword.language";
const preferred = localStorage.getItem(LANGUAGE_KEY) ?? navigator.language;
const isChinese = /^zh\b/i.test(preferred);

export const words = isChinese ? zh : en;
const language = isChinese ? "zh-CN" : /^en\b/i.test(preferred) ? preferred : "en";

/**
 * The language of a question, for agents and notifications, as far as its script tells. Otherwise it is the
 * reader's own locale, even where the page has no words for that.
 * @param {unknown} input
 */
export function localeOf(input) {
  const count = (/** @type {RegExp} */ pattern) =>
    (typeof input === "string" && input.match(pattern)?.length) || 0;
  const [han, latinWords] = [count(/\p{sc=Han}/gu), count(/\p{sc=Latin}{2,}/gu)];
  const readsHan = /^(zh|ja|ko)\b/i.test(preferred);
  if (readsHan)
    return latinWords > 2 && !count(/[\p{sc=Han}\p{sc=Kana}\p{sc=Hira}\p{sc=Hang}]/gu) ? "en" : preferred;
  return han > latinWords && !count(/[\p{sc=Kana}\p{sc=Hira}]/gu) ? "zh-CN" : preferred;
}

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function switchLanguage() {
  localStorage.setItem(LANGUAGE_KEY, isChinese ? "en" : "zh-CN");
  location.reload();
}

/** The hub writes its errors for programmers, so readers get the meaning of the code. @param {unknown} error */
export function explain(error) {
  if (!(error instanceof AfterwordError)) return error instanceof Error ? error.message : String(error);
  if (error.until) return words.quotaUsed(when(error.until));
  return words.errors[/** @type {keyof typeof words.errors} */ (error.code)] ?? words.errors.internal;
}

const LABEL_FIELDS = ["label", "title", "text", "name", "question", "prompt", "query", "message", "content"];

/** A choice as people read it: the twin of the hub's `choice_label`. @param {any} choice */
export function choiceLabel(choice) {
  if (typeof choice === "boolean") return choice ? words.yes : words.no;
  const label = LABEL_FIELDS.map((name) => choice?.[name]).find((it) => typeof it === "string");
  return label?.trim() || asText(choice);
}

/** Any other name is the operator's own. @param {string} channel */
export const channelName = (channel) => new Map(Object.entries(words.channelNames)).get(channel) ?? channel;

/** Fills in the page's `data-text`, `data-label` and `data-icon`. */
export function translatePage() {
  document.documentElement.lang = language;
  const word = (/** @type {string} */ key) => String(words[/** @type {keyof typeof words} */ (key)]);
  for (const element of document.body.querySelectorAll("*")) {
    if (!(element instanceof HTMLElement)) continue;
    const { text, label, icon: name } = element.dataset;
    if (name) element.prepend(icon(/** @type {IconName} */ (name)));
    if (text) element.append(word(text));
    if (label) element.setAttribute("aria-label", word(label));
    if (label && element instanceof HTMLInputElement && element.type !== "password")
      element.placeholder = word(label);
    if (label && element instanceof HTMLButtonElement) element.title = word(label);
  }
}

/** The time of day, with the date unless it is today's, and the year unless it is this one. @param {number} at */
export function when(at) {
  const date = new Date(at * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : /** @type {const} */ ({ month: "short", day: "numeric" });
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(language, { ...day, year, hour: "numeric", minute: "2-digit" });
}

/** @param {number} bytes */
export function size(bytes) {
  const [unit, amount] = bytes < 1e6 ? ["kilobyte", Math.max(0.1, bytes / 1e3)] : ["megabyte", bytes / 1e6];
  return amount.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, amount] =
    seconds < 1
      ? ["millisecond", Math.round(seconds * 1000)]
      : seconds < 120
        ? ["second", seconds]
        : ["minute", seconds / 60];
  return amount.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}

/**
 * @param {number} value
 * @param {Intl.NumberFormatOptions} [options]
 */
export const number = (value, options) => value.toLocaleString(language, options);

/** @param {number} fraction */
export const percent = (fraction) => number(fraction, { style: "percent" });
