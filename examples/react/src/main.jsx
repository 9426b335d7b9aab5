import { connect } from "@afterword/client";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Chat } from "./Chat.jsx";

// `afterword dev` gives a token to anyone. In your product, ask your own backend.
async function fetchToken() {
  const response = await fetch("/dev/token", { method: "POST" });
  return (await response.json()).token;
}

const client = connect("/", fetchToken);

createRoot(document.getElementById("root")).render(
  <StrictMode>
    <Chat client={client} session="react-example" agent="analyst" />
  </StrictMode>,
);
