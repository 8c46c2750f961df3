// Running a script for its rows.
import { randomUUID } from "node:crypto";
import type { Input, RowsHead } from "../api/routes.ts";
import { resultLost } from "../errors/codes/cluster.ts";
import { OrreryError } from "../errors/error.ts";
import { bytesOf, isUnavailable, send } from "../http/request.ts";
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

async function readAnswer<T>(bytes: AsyncIterable<Buffer>, id: string, read: RowReader<T>): Promise<T> {
  const iterator = bytes[Symbol.asyncIterator]();
  try {
    for (const head: Buffer[] = []; ; ) {
      const { done, value: chunk } = await iterator.next();
      if (done) throw resultLost(id);
      const end = chunk.indexOf(newline);
      head.push(end < 0 ? chunk : chunk.subarray(0, end));
      if (end < 0) continue;
      const lines = async function* (): AsyncIterable<Buffer> {
        yield chunk.subarray(end + 1);
        yield* { [Symbol.asyncIterator]: () => iterator };
      };
      return await read(JSON.parse(Buffer.concat(head).toString()), lines());
    }
  } catch (error) {
    throw isUnavailable(error) ? resultLost(id) : error;
  } finally {
    await iterator.return?.();
  }
}

export function hasCode(error: unknown, { code }: { readonly code: string }): error is OrreryError {
  return error instanceof OrreryError && error.code === code;
}

/** Waits for an interactive job that was submitted before, and reads its rows. */
export async function readResults<T>(
  connection: Connection,
  id: string,
  read: RowReader<T>,
  { signal }: Cancellable,
): Promise<T> {
  const request = connection.request("jobResults", { id }, { signal });
  return readAnswer(bytesOf(await connection.persist(() => send(request), signal), request), id, read);
}

export async function runQuery<T>(
  connection: Connection,
  query: Input<"query">,
  read: RowReader<T>,
  { signal, onSubmit }: QueryOptions,
): Promise<T> {
  for (let id = query.id ?? randomUUID(), runs = 1; ; id = randomUUID(), runs++) {
    onSubmit?.(id);
    const request = connection.request("query", { ...query, id }, { signal });
    try {
      return await readAnswer(bytesOf(await connection.persist(() => send(request), signal), request), id, read);
    } catch (error) {
      if (!hasCode(error, resultLost) || runs === maxRuns) throw error;
      const { statements, outputs } = await connection.call("showJob", { id }, { signal });
      // Only a lone query is known to have changed nothing.
      if (statements > 1 || outputs.length > 0) throw error.hinting("the job succeeded, so it was not run again");
    }
  }
}
