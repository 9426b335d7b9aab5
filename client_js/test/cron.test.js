import assert from "node:assert/strict";
import { test } from "node:test";
import { cronInChinese } from "../pages/chat/locales/zh-cron.js";

test("common schedules are put in Chinese, and no other is guessed at", () => {
  for (const [cron, words] of [
    ["0 9 * * mon", "每周一 09:00"],
    ["30 8,17 * * 1-5", "每周一至周五 08:30、17:30"],
    ["0 9 * * SAT,7", "每周六、周日 09:00"],
    ["5 0 * * *", "每天 00:05"],
    ["0 9 1,15 * *", "每月 1、15 日 09:00"],
    ["*/15 * * * *", "每 15 分钟"],
    ["10 * * * *", "每小时的第 10 分钟"],
    ["0 */6 * * *", "每 6 小时的第 0 分钟"],
    ...["*/7 * * * *", "0 9 1 * MON", "0 9 * JAN *", "0 9 * * 5L", "0 9 * * 1#2", "0 9 L * *"].map((it) => [
      it,
    ]),
  ]) {
    assert.equal(cronInChinese(cron), words);
  }
});
