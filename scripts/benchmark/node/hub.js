// A Socket.IO server with the Redis streams adapter and connection recovery. Usage: REDIS_URL PORT
import { createServer } from "node:http";
import { argv } from "node:process";
import { createAdapter } from "@socket.io/redis-streams-adapter";
import { createClient } from "redis";
import { Server } from "socket.io";

const [url, port] = argv.slice(2);
const redis = await createClient({ url }).connect();
const http = createServer();
const io = new Server(http, {
  adapter: createAdapter(redis, { onlyPlaintext: true, readCount: 1000 }),
  connectionStateRecovery: {},
  transports: ["websocket"],
});

// Socket.IO's advice for saving memory.
io.engine.on("connection", (socket) => {
  socket.request = null;
});
io.on("connection", (socket) => socket.join(socket.handshake.auth.room));
http.listen({ host: "127.0.0.1", port: Number(port), backlog: 4096 });
