// One snapshot of a database for a whole statement, and the shares of its tables as local files of COPY's text.
import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import pLimit from "p-limit";
import type pg from "pg";
import { present } from "../../errors/assert.ts";
import type { FileVersion } from "../../volume/volume.ts";
import type { OpenConnection } from "../connection.ts";
import { shownPath } from "../paths.ts";
import { retrying, unless } from "../retry.ts";
import type { RemoteSite } from "../volume.ts";
import { copyOut } from "./copy-out.ts";
import { atOneMoment, begin, classified, hangUp, reading } from "./session.ts";
import { connectionOf, type PostgresTable, quotedText, relationOf } from "./share.ts";

const sessionsPerVertex = 4;

export interface Snapshot {
  readonly id: string;
  release(): void;
}

/** The locks come first: they keep out TRUNCATE and VACUUM FULL, which no snapshot hides. */
export async function holdSnapshot(
  connection: OpenConnection,
  tables: readonly PostgresTable[],
  signal?: AbortSignal,
): Promise<Snapshot> {
  const task = { connection, what: "take a snapshot", signal };
  const hold = async (client: pg.Client): Promise<string> => {
    const relations = [...new Set(tables.map(relationOf))];
    // LOCK takes no materialized view or foreign table, and no table of which only some columns are granted.
    for (const relation of relations) {
      await client
        .query(`SAVEPOINT unlocked; LOCK ${relation} IN ACCESS SHARE MODE; RELEASE unlocked`)
        .catch((error) => {
          unless("42809", "42501")(classified(error));
          return client.query("ROLLBACK TO unlocked; RELEASE unlocked");
        });
    }
    for (const relation of relations) await client.query(`SELECT FROM ${relation} LIMIT 0`);
    return (await client.query("SELECT pg_export_snapshot() AS id")).rows[0].id;
  };
  const [id, client] = await retrying(task, () => begin(task, atOneMoment, hold));
  return { id, release: () => hangUp(client) };
}

export class ShareReader {
  private readonly fetched = new Map<string, Promise<string>>();
  private readonly paths: string[] = [];
  private readonly inTurn = pLimit(sessionsPerVertex);
  private readonly closed = new AbortController();

  constructor(private readonly site: RemoteSite) {}

  localPath(share: FileVersion): Promise<string> {
    const key = `${share.path} ${share.version}`;
    const path = this.fetched.get(key) ?? this.inTurn(() => this.fetch(share));
    this.fetched.set(key, path);
    return path;
  }

  close(): void {
    this.closed.abort();
    for (const path of this.paths) rmSync(path, { force: true });
  }

  /** The file begins with a line to skip, or else a first value could be taken for a byte order mark. */
  private async fetch(share: FileVersion): Promise<string> {
    const { connectors, folder } = this.site;
    const connection = await connectors.named(connectionOf(share), "postgres");
    const signal = AbortSignal.any([this.closed.signal, this.site.signal ?? []].flat());
    const path = join(folder, `share-${randomUUID()}`);
    this.paths.push(path);
    await reading({ connection, what: `read ${shownPath(posix.dirname(share.path))}`, signal }, async (client) => {
      await client.query(`SET TRANSACTION SNAPSHOT ${quotedText(present(connection.snapshot, "a snapshot"))}`);
      mkdirSync(folder, { recursive: true });
      const descriptor = openSync(path, "w");
      try {
        writeFileSync(descriptor, "rows\n");
        await copyOut(client, share.version, (bytes) => writeFileSync(descriptor, bytes));
      } finally {
        closeSync(descriptor);
      }
    });
    return path;
  }
}
