// node ask.mjs URL TOKEN json|msgpack|sse
import { connect } from "@afterword/client";
import * as msgpack from "@msgpack/msgpack";
import WebSocket from "ws";

const [url, token, wire] = process.argv.slice(2);
const options = {
  json: { platform: { WebSocket } },
  msgpack: { platform: { WebSocket }, codec: msgpack },
  sse: { transport: "sse" },
};
const client = connect(url, token, options[wire]);
const session = client.session("a/b 会话");
const ended = new Promise((resolve) => session.subscribe(({ runs: [run] }) => run?.ended_at && resolve(run)));
const stored = await client.http("GET", `/v1/runs/${await session.submit("analyst", "Hello")}?wait=30`);
console.log(JSON.stringify({ followed: await ended, stored, transport: client.connection.state.transport }));
client.close();
