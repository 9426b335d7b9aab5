import { useSeen } from "@afterword/client/react";
import { memo, useDeferredValue } from "react";
import Markdown from "react-markdown";
import remarkGfm from "remark-gfm";

const STATES = {
  queued: "Waiting to start…",
  running: "Working…",
  waiting: "Waiting…",
  completed: "Done.",
  canceled: "Stopped.",
  timed_out: "Time ran out before this was finished.",
  failed: "Something went wrong, and this could not be finished.",
};

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

// Loading an image would send its address, and whatever the model put in it, to any host.
const components = { img: ({ src, alt }) => <a href={src}>{alt || src}</a> };

const Prose = memo(function Prose({ text }) {
  return (
    <Markdown remarkPlugins={[remarkGfm]} components={components}>
      {text}
    </Markdown>
  );
});

// An event replaces only its own run's object. So with `memo`, no other answer is rendered again.
export const Answer = memo(function Answer({ client, run, onFailure }) {
  const { id, input, question } = run;
  // If a long text grows faster than it can be parsed, React skips to the latest.
  const text = useDeferredValue(run.text || run.preview || run.summary);
  const corrections = run.parts.filter(({ type }) => type === "message");
  const answer = (value) => client.answer(id, question.question, value).catch(onFailure);
  return (
    <article ref={useSeen(client, run)}>
      {input !== null && <h2 dir="auto">{asText(input)}</h2>}
      {corrections.map((correction, index) => (
        <blockquote key={index} dir="auto">
          {asText(correction.input)}
        </blockquote>
      ))}
      <div dir="auto">
        <Prose text={text} />
      </div>
      {question && !question.browser ? (
        <Question key={question.question} {...question} onAnswer={answer} />
      ) : (
        <p>
          <em>{inWords(run)}</em>
        </p>
      )}
      {run.ended_at === null && <button onClick={() => client.cancel(id).catch(onFailure)}>Stop</button>}
    </article>
  );
});

function inWords({ state, ended_at, wakes_at, progress, message, error, canceled_by }) {
  if (wakes_at && ended_at === null) return `Goes on at ${new Date(1000 * wakes_at).toLocaleString()}.`;
  if (ended_at === null) return progress?.message ?? message ?? STATES[state];
  return canceled_by ? "Stopped by the people who run this service." : (error ?? STATES[state]);
}

function Question({ prompt, choices, onAnswer }) {
  function reply(event) {
    event.preventDefault();
    const text = new FormData(event.target).get("reply").trim();
    if (text) onAnswer(text);
  }

  return (
    <fieldset>
      <legend>{prompt}</legend>
      {choices?.length ? (
        choices.map((choice, index) => (
          <button key={index} onClick={() => onAnswer(choice)}>
            {asText(choice)}
          </button>
        ))
      ) : (
        <form onSubmit={reply}>
          <input name="reply" aria-label="Your answer" required />
          <button>Reply</button>
        </form>
      )}
    </fieldset>
  );
}
