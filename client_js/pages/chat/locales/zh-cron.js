const WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/** The common shapes of a cron expression, in words. Undefined for any other. @param {string} cron */
export function cronInChinese(cron) {
  const fields = cron.toUpperCase().trim().split(/\s+/).join(" ");
  const [, minutes] = /^\*\/(\d+) \* \* \* \*$/.exec(fields) ?? [];
  if (minutes && 60 % Number(minutes) === 0) return `每 ${minutes} 分钟`;
  const [, past, hours = "1"] = /^(\d+) \*(?:\/(\d+))? \* \* \*$/.exec(fields) ?? [];
  if (past && 24 % Number(hours) === 0)
    return `${hours === "1" ? "每" : `每 ${hours} `}小时的第 ${past} 分钟`;

  const [, minute, hour, day, weekday] = /^(\d+) ([\d,]+) (\*|[\d,]+) \* ([\w,*-]+)$/.exec(fields) ?? [];
  if (!minute) return;
  const times = hour.replace(/\d+/g, (it) => `${it.padStart(2, "0")}:${minute.padStart(2, "0")}`);
  const numbered = weekday.replace(/[A-Z]+/g, (name) => String(WEEKDAYS.indexOf(name)).replace("-1", "?"));
  let days;
  if (weekday === "*") days = day === "*" ? "每天" : `每月 ${day} 日`;
  else if (day === "*" && /^[0-7]([,-][0-7])*$/.test(numbered))
    days = `每${numbered.replace(/\d/g, (it) => `周${"日一二三四五六日"[Number(it)]}`).replaceAll("-", "至")}`;
  return days && `${days} ${times}`.replaceAll(",", "、");
}
