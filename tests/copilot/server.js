// A CopilotKit app's own server: its page, and a runtime whose agents are a hub's.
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

// The page never loads the highlighter, the diagrams or the inspector, which would be most of the bundle.
const { outputFiles } = await build({
  entryPoints: ["page.jsx"],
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
  const isScript = request.url === "/page.js";
  response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html; charset=utf-8");
  response.end(
    isScript ? outputFiles[0].contents : '<main></main><script type="module" src="/page.js"></script>',
  );
}).listen(Number(port), "127.0.0.1", () => console.log("the app is ready"));
