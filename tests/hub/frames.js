// What a browser's or Node's WebSocket sees of the hub. Both clients are given this same function.
export async function converse({ WebSocket, url, token, limit, silence }) {
  async function open() {
    const socket = new WebSocket(url);
    const closed = new Promise((resolve) => socket.addEventListener("close", resolve));
    const ask = (data) =>
      new Promise((resolve) => {
        socket.addEventListener("message", (event) => resolve(JSON.parse(event.data)), { once: true });
        socket.send(data);
      });
    socket.addEventListener("error", () => {});
    await new Promise((resolve) => socket.addEventListener("open", resolve));
    await ask(JSON.stringify({ op: "hello", token }));
    return { socket, closed, ask };
  }
  const ping = (id) => JSON.stringify({ op: "ping", id });
  const { socket, closed, ask } = await open();
  const long = "é😀".repeat(Math.floor(limit / 7)); // Chromium sends this in fragments
  const seen = {
    echoed: (await ask(ping(long))).id === long,
    notText: (await ask(new Uint8Array([123, 255, 125]))).error.code,
    large: (await ask(ping("x".repeat(limit)))).error.code,
  };
  await new Promise((resolve) => setTimeout(resolve, silence));
  seen.afterPings = (await ask(ping(1))).ok;
  socket.close(4321, "bye");
  seen.closed = await closed.then((event) => [event.code, event.wasClean]);
  const other = await open();
  other.socket.send(ping("x".repeat(2 * limit)));
  seen.huge = (await other.closed).code;
  return seen;
}
