// Emits each token to its room, or with MERGE_MS each room's text once a tick. Usage: REDIS_URL HISTORY MERGE_MS
import { argv } from "node:process";
import { setInterval } from "node:timers";
import { createAdapter } from "@socket.io/redis-streams-adapter";
import { createClient } from "redis";
import { Server } from "socket.io";
import { takeOrders } from "./source.js";

const [url, history, mergeMs] = argv.slice(2);
const redis = await createClient({ url }).connect();

// The adapter would read back all that it writes. A producer has no sockets, so it is spared that cost.
const never = () => new Promise(() => {});
redis.duplicate = () => ({ on() {}, connect: never, sSubscribe: never });
const io = new Server({ adapter: createAdapter(redis, { onlyPlaintext: true, maxLen: Number(history) }) });

const held = new Map();
const emit = (room, text) => io.to(room).emit("text", text);
const hold = (room, text) => held.set(room, (held.get(room) ?? "") + text);
const send = Number(mergeMs) ? hold : emit;
if (send === hold) {
  setInterval(() => {
    for (const [room, text] of held) emit(room, text);
    held.clear();
  }, Number(mergeMs));
}

async function answer(source, conversation) {
  const room = `chat-${conversation}`;
  for await (const token of source.stream(conversation)) send(room, token);
}

await takeOrders((source) => source.emittedAt.forEach((_, conversation) => answer(source, conversation)));
