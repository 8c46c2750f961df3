// Running a script for its rows.
import { randomUUID } from "node:crypto";
import type { Input, RowsHead } from "../api/routes.ts";
import { resultLost } from "../errors/codes/cluster.ts";
import { OrreryError } from "../errors/error.ts";
import { bytesOf, connectionError, type HttpRequest, isUnavailable, send } from "../http/request.ts";
import type { Cancellable } from "../volume/files.ts";
import type { Connection } from "./connection.ts";

export interface QueryOptions extends Cancellable {
  /** Told the id of each job before it is submitted. */
  readonly onSubmit?: ((id: string) => void) | undefined;
}

/** Takes an answer whole: `lines` holds a JSON array for each row. It is called afresh if the query has to run again. */
export type RowReader<T> = (head: RowsHead, lines: AsyncIterable<Buffer>) => Promise<T>;

const maxRuns = 4;
const newline = 10;

/** Only once the head has come is it known that the job has rows to lose. */
async function openAnswer(
  request: HttpRequest,
): Promise<{ head: RowsHead; first: Buffer; rest: AsyncIterator<Buffer> }> {
  const rest = bytesOf(await send(request), request)[Symbol.asyncIterator]();
  for (const pieces: Buffer[] = []; ; ) {
    const { done, value: chunk } = await rest.next();
    if (done) throw connectionError(new Error("its answer ended early"), request.url);
    const end = chunk.indexOf(newline);
    pieces.push(end < 0 ? chunk : chunk.subarray(0, end));
    if (end >= 0) return { head: JSON.parse(Buffer.concat(pieces).toString()), first: chunk.subarray(end + 1), rest };
  }
}

export async function readRows<T>(connection: Connection, request: HttpRequest, read: RowReader<T>): Promise<T> {
  const { head, first, rest } = await connection.persist(() => openAnswer(request), request.signal);
  async function* lines(): AsyncIterable<Buffer> {
    if (head.results.length === 0) return void (await rest.next().catch(() => undefined));
    try {
      yield first;
      yield* { [Symbol.asyncIterator]: () => rest };
    } catch (error) {
      throw isUnavailable(error) ? resultLost(head.job.id) : error;
    }
  }
  try {
    return await read(head, lines());
  } finally {
    await rest.return?.();
  }
}

export async function runQuery<T>(
  connection: Connection,
  query: Input<"query">,
  read: RowReader<T>,
  { signal, onSubmit }: QueryOptions,
): Promise<T> {
  for (let id = query.id ?? randomUUID(), runs = 1; ; id = randomUUID(), runs++) {
    onSubmit?.(id);
    try {
      return await readRows(connection, connection.request("query", { ...query, id }, { signal }), read);
    } catch (error) {
      if (!(error instanceof OrreryError) || error.code !== resultLost.code || runs === maxRuns) throw error;
      const { hasChanged } = await connection.call("showJob", { id }, { signal });
      if (hasChanged) throw error.hinting("the job succeeded, so it was not run again");
    }
  }
}
