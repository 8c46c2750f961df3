// COPY TO STDOUT sends a message for each row, and a driver that makes an object of each is slower than the server.
import type pg from "pg";
import { toOrreryError } from "../../errors/unexpected.ts";

const [copyData, headBytes] = ["d".charCodeAt(0), 5];

/** Gives the rows to `receive` straight from the socket, and leaves all other messages to the driver. */
export async function copyOut(client: pg.Client, query: string, receive: (bytes: Buffer) => void): Promise<void> {
  const { stream } = client.connection;
  const listeners = stream.listeners("data") as ((bytes: Buffer) => void)[];
  let [carried, left, isRow]: [Buffer, number, boolean] = [Buffer.alloc(0), 0, false];
  let failure: unknown;
  const split = (arrived: Buffer): void => {
    const chunk = carried.length > 0 ? Buffer.concat([carried, arrived]) : arrived;
    const others: Buffer[] = [];
    let [at, kept] = [0, 0];
    while (left > 0 ? at < chunk.length : at + headBytes <= chunk.length) {
      if (left === 0) {
        isRow = chunk[at] === copyData;
        left = chunk.readUInt32BE(at + 1) + 1 - (isRow ? headBytes : 0);
        if (isRow) at += headBytes;
      }
      const end = Math.min(at + left, chunk.length);
      if (isRow) {
        chunk.copyWithin(kept, at, end);
        kept += end - at;
      } else others.push(Buffer.from(chunk.subarray(at, end)));
      left -= end - at;
      at = end;
    }
    carried = chunk.subarray(at);
    try {
      receive(chunk.subarray(0, kept));
    } catch (error) {
      failure = toOrreryError(error);
      stream.destroy();
    }
    for (const other of others) for (const listener of listeners) listener(other);
  };
  stream.removeAllListeners("data").on("data", split);
  try {
    await client.query(`COPY (${query}) TO STDOUT`);
  } catch (error) {
    throw failure ?? error;
  } finally {
    stream.off("data", split);
    for (const listener of listeners) stream.on("data", listener);
  }
}
