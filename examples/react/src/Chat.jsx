import { useConnection, useInbox, useSession } from "@afterword/client/react";
import { useCallback, useEffect, useState } from "react";
import { Answer } from "./Answer.jsx";

const CONNECTION = {
  connecting: "Connecting…",
  open: "Connected.",
  reconnecting: "Reconnecting…",
  closed: "Signed out.",
};

export function Chat({ client, session, agent }) {
  const { branch, pending, error: refusal, submit, steer } = useSession(client, session);
  const { unread } = useInbox(client);
  const { status, error } = useConnection(client);
  const [agents, setAgents] = useState([]);
  const [typed, setTyped] = useState("");
  const [problem, setProblem] = useState("");
  // The same function in each render, or every Answer would be rendered again.
  const report = useCallback((failure) => setProblem(failure.message), []);

  useEffect(() => {
    if (status === "open") client.http("GET", "/v1/agents").then((it) => setAgents(it.agents), report);
  }, [client, status, report]);

  const text = typed.trim();
  const last = branch.at(-1);
  const canSteer = last?.ended_at === null && agents.some((it) => it.name === last.agent && it.steerable);

  function send(sending) {
    setProblem("");
    setTyped("");
    sending.catch((failure) => {
      report(failure);
      setTyped((since) => `${text} ${since}`.trim());
    });
  }

  function ask(event) {
    event.preventDefault();
    send(submit(agent, text));
  }

  return (
    <>
      <p role="status">
        {CONNECTION[status]} {unread > 0 && `Unread answers: ${unread}.`} {(error ?? refusal)?.message}
      </p>
      {/* Its style, `column-reverse`, keeps it scrolled to the end until the reader scrolls up. */}
      <div className="scroller" tabIndex={0}>
        <div>
          {branch.map((run) => (
            <Answer key={run.id} client={client} run={run} onFailure={report} />
          ))}
          {pending.map(({ key, input }) => (
            <p key={key}>Sending: {input}</p>
          ))}
        </div>
      </div>
      <p role="alert">{problem}</p>
      <form onSubmit={ask}>
        <input aria-label="Question" value={typed} onChange={(event) => setTyped(event.target.value)} />
        {canSteer && (
          <button type="button" disabled={!text} onClick={() => send(steer(last.id, text))}>
            Correct the answer
          </button>
        )}
        <button disabled={!text}>Send</button>
      </form>
    </>
  );
}
