import { useConnection, useInbox, useSeen, useSession } from "@afterword/client/react";
import { useState } from "react";

export function Chat({ client, session, agent }) {
  const { runs, pending, submit } = useSession(client, session);
  const { unread } = useInbox(client);
  const { status } = useConnection(client);
  const [problem, setProblem] = useState("");

  function ask(form) {
    setProblem("");
    submit(agent, form.get("question")).catch((error) => setProblem(error.message));
  }

  return (
    <>
      <p role="status">{`Connection: ${status}. Unread: ${unread}.`}</p>
      {runs.map((run) => (
        <Answer key={run.id} client={client} run={run} />
      ))}
      {pending.map(({ key, input }) => (
        <p key={key}>Sending: {input}</p>
      ))}
      <form action={ask}>
        <input name="question" aria-label="Question" required />
        <button>Send</button>
      </form>
      <p role="alert">{problem}</p>
    </>
  );
}

function Answer({ client, run }) {
  const { id, question } = run;
  const live = run.ended_at === null;
  return (
    <article ref={useSeen(client, run)}>
      <h2>{run.input}</h2>
      <p>{run.text || run.preview || run.summary}</p>
      <p>
        <em>{live ? (question?.prompt ?? run.progress?.message ?? run.message) : run.state}</em>
      </p>
      {question?.choices?.map((choice) => (
        <button key={choice} onClick={() => client.answer(id, question.question, choice)}>
          {choice}
        </button>
      ))}
      {live && <button onClick={() => client.cancel(id)}>Stop</button>}
    </article>
  );
}
