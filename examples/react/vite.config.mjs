import { defineConfig } from "vite";

const hub = { target: process.env.HUB_URL ?? "http://127.0.0.1:8700", ws: true };

export default defineConfig({
  // The page and the hub then share an origin, as they would behind your own proxy.
  server: { proxy: { "/v1": hub, "/dev": hub } },
  // The client is linked from this repository, and must not bring a React of its own.
  resolve: { dedupe: ["react"] },
});
