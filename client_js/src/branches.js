/** @import {Run} from "./types.js" */

/**
 * The newest run that descends from `through`, with its ancestors, oldest first. If `through` isn't held,
 * it is the newest run of all.
 * @param {readonly Run[]} runs Oldest first, so a parent comes before its children.
 * @param {string} [through]
 */
export function branchOf(runs, through) {
  const family = new Set([through]);
  for (const { id, parent } of runs) if (parent && family.has(parent)) family.add(id);
  /** @type {string | null | undefined} */
  let wanted = (runs.findLast(({ id }) => family.has(id)) ?? runs.at(-1))?.id;
  const branch = [];
  for (const run of runs.toReversed()) {
    if (run.id !== wanted) continue;
    branch.push(run);
    wanted = run.parent;
  }
  return branch.reverse();
}

/**
 * A run's parts without the last messages, which went unread and are the next run's input.
 * @param {Run} run
 */
export function ownParts({ parts, forwarded }) {
  const moved = forwarded ? parts.filter((part) => part.type === "message").slice(-forwarded) : [];
  return parts.filter((part) => !moved.some((it) => it === part));
}

/**
 * All that a run was asked, with the messages that steered it: texts as paragraphs, or else a list.
 * @param {Run} run
 */
export function wholeInput(run) {
  const all = [
    run.input,
    ...ownParts(run).flatMap((part) => (part.type === "message" && part.input !== null ? [part.input] : [])),
  ];
  return all.length < 2 ? run.input : all.every((it) => typeof it === "string") ? all.join("\n\n") : all;
}
