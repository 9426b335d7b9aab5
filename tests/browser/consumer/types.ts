import { AfterwordError, connect, type Run } from "@afterword/client";
import { useInbox, useSession } from "@afterword/client/react";

const client = connect("https://hub.example.com", async () => "token");
const session = client.session("q3");
export const id: string = await session.submit("analyst", { quarter: 3 }, { detachAfter: 5 });
export const runs: readonly Run[] = useSession(client, "q3").runs;
export const unread: number = useInbox(client).unread;
export const retry = (error: unknown): boolean => error instanceof AfterwordError && error.retry;

// @ts-expect-error: a misspelt state
session.subscribe(({ runs }) => runs[0].state === "cancelled");
// @ts-expect-error: no such field
useSession(client, "q3").runs[0].body;
