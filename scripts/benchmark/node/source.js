// The twin of ../source.py, which describes the orders.
import { readFileSync, writeFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { hrtime, stdin, stdout } from "node:process";
import { createInterface } from "node:readline";
import { clearInterval, setInterval } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";

const GRACE_MS = 250;

// Python's time.monotonic(), without a BigInt for each token. The first calls are slow, so take a later pair.
const origin = [0, 1, 2].map(() => Number(hrtime.bigint()) / 1e6 - performance.now())[2];
const monotonic = () => (origin + performance.now()) / 1000;

class Source {
  constructor({ tokens, ticks }) {
    this.tokens = tokens;
    this.ticks = ticks;
    this.released = tokens.map(() => 0);
    this.waiters = tokens.map(() => null);
    this.emittedAt = tokens.map(() => []);
    this.over = false;
  }

  async *stream(conversation) {
    const tokens = this.tokens[conversation];
    for (let index = 0; index < tokens.length; index++) {
      if (index === this.released[conversation]) {
        await new Promise((resolve) => (this.waiters[conversation] = resolve));
      }
      if (this.over) return;
      this.emittedAt[conversation].push(monotonic());
      yield tokens[index];
    }
  }

  async play(startAt) {
    let next = 0;
    await new Promise((resolve) => {
      const timer = setInterval(() => {
        const now = (monotonic() - startAt) * 1000;
        for (; next <= now && next < this.ticks.length; next++) {
          for (const conversation of this.ticks[next]) {
            this.released[conversation]++;
            this.waiters[conversation]?.();
            this.waiters[conversation] = null;
          }
        }
        if (next === this.ticks.length) resolve(clearInterval(timer));
      }, 1);
    });
    await sleep(GRACE_MS);
    this.over = true;
  }
}

export async function takeOrders(onLoaded) {
  const orders = createInterface({ input: stdin })[Symbol.asyncIterator]();
  for await (const path of orders) {
    const source = new Source(JSON.parse(readFileSync(path, "utf8")));
    onLoaded(source);
    stdout.write("loaded\n");
    await source.play(Number((await orders.next()).value));
    writeFileSync(path, JSON.stringify(source.emittedAt));
    stdout.write("played\n");
  }
}
