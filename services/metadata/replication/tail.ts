// A copy of the log's tail: a line for each record that changes anything, and after each batch how far it reaches.
import type { LogEntry } from "#lib/log/log.ts";
import type { Nodes } from "../nodes.ts";
import { type Blob, linesOfBlob, measureBlob } from "./blobs.ts";

const markBytes = 32;

export function tailLines(entries: readonly LogEntry[], through: number): string[] {
  return [...entries.map(({ position, body }) => `${position} ${body}`), `through ${through}`];
}

async function lengthOf(nodes: Nodes, blob: Blob, deep: boolean): Promise<number> {
  return Math.max(0, ...(await measureBlob(nodes, blob, deep)));
}

/** The log had at least this many records. */
export async function reachOf(nodes: Nodes, blob: Blob): Promise<number> {
  if (blob.kind !== "tail") return blob.position;
  let reach = blob.position;
  const length = await lengthOf(nodes, blob, false);
  try {
    for await (const line of linesOfBlob(nodes, blob.name, length, Math.max(0, length - markBytes))) {
      reach = Number(/^through (\d+)$/.exec(line)?.[1] ?? reach);
    }
  } catch {
    // A torn end proves nothing.
  }
  return reach;
}

/** As far as some replica has them sound. An entry without a body only marks a position that was reached. */
export async function* entriesOfTail(nodes: Nodes, blob: Blob): AsyncIterable<LogEntry> {
  for await (const line of linesOfBlob(nodes, blob.name, await lengthOf(nodes, blob, true))) {
    const space = line.indexOf(" ");
    const [head, rest] = [line.slice(0, space), line.slice(space + 1)];
    yield head === "through" ? { position: Number(rest), body: "" } : { position: Number(head), body: rest };
  }
}
