import { connect } from "@afterword/client";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Chat } from "./Chat.jsx";

// `afterword dev` gives a token to anyone. In your product, ask your own backend.
async function fetchToken() {
  const response = await fetch("/dev/token", { method: "POST" });
  if (!response.ok) {
    throw new Error(
      `/dev/token answered HTTP ${response.status}. Is \`afterword dev\` running? See README.md.`,
    );
  }
  return (await response.json()).token;
}

const client = connect("/", fetchToken);
const query = new URLSearchParams(location.search);

createRoot(document.getElementById("root")).render(
  <StrictMode>
    <Chat
      client={client}
      session={query.get("session") ?? "react-example"}
      agent={query.get("agent") ?? "analyst"}
    />
  </StrictMode>,
);
