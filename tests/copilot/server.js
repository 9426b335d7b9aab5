// A CopilotKit app's own server: the pages, and a runtime whose agents are a hub's.
import { createServer } from "node:http";
import { HttpAgent } from "@ag-ui/client";
import { CopilotRuntime } from "@copilotkit/runtime/v2";
import { createCopilotNodeListener } from "@copilotkit/runtime/v2/node";
import { build } from "esbuild";

const [port, hub, ...names] = process.argv.slice(2);
const agents = Object.fromEntries(
  names.map((name) => [name, new HttpAgent({ url: `${hub}/ag-ui/${name}` })]),
);
const runtime = createCopilotNodeListener({ runtime: new CopilotRuntime({ agents }), basePath: "/api" });

// No page loads the highlighter, the diagrams or the inspector, which would be most of the bundle.
const { outputFiles } = await build({
  entryPoints: ["copilot.jsx", "assistant.jsx"],
  outdir: "/",
  bundle: true,
  write: false,
  format: "esm",
  jsx: "automatic",
  define: { "process.env.NODE_ENV": '"production"' },
  loader: { ".css": "empty" },
  external: ["@shikijs/langs/*", "@shikijs/themes/*", "mermaid", "@copilotkit/web-inspector"],
});

createServer((request, response) => {
  if (request.url.startsWith("/api")) return runtime(request, response);
  const [path] = request.url.split("?");
  const script = outputFiles.find((file) => file.path === path);
  const name = path === "/assistant" ? "assistant" : "copilot";
  response.setHeader("Content-Type", script ? "text/javascript" : "text/html; charset=utf-8");
  response.end(script?.contents ?? `<main></main><script type="module" src="/${name}.js"></script>`);
}).listen(Number(port), "127.0.0.1", () => console.log("the app is ready"));
