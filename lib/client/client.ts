import { StringDecoder } from "node:string_decoder";
import type { Input, Output, RowsHead, TableInfo } from "../api/routes.ts";
import type { Grant, TokenInfo } from "../cluster/access.ts";
import type { AuditEntry } from "../cluster/audit.ts";
import type { JobInfo } from "../cluster/job.ts";
import type { VcSettings } from "../cluster/virtual-cluster.ts";
import type { Field } from "../types/data-type.ts";
import type { Cancellable } from "../volume/files.ts";
import { type ClientOptions, Connection } from "./connection.ts";
import { RemoteFiles } from "./files.ts";
import { Jobs } from "./jobs.ts";
import { type QueryOptions, type RowReader, readRows, runQuery } from "./queries.ts";
import { KeyedRows } from "./rows.ts";

/** Each value is null, or text as PostgreSQL prints it. */
export type Row = (string | null)[];

export interface QueryResult {
  readonly job: JobInfo;
  /** Empty, like `rows`, where the last statement is no query. */
  readonly fields: Field[];
  readonly rows: Row[];
}

/** The lines of an answer as rows, a batch at a time. */
export async function* rowsIn(lines: AsyncIterable<Buffer>): AsyncIterable<Row[]> {
  const decoder = new StringDecoder();
  let rest = "";
  for await (const chunk of lines) {
    const text = decoder.write(chunk);
    const end = text.lastIndexOf("\n");
    if (end >= 0) yield JSON.parse(`[${(rest + text.slice(0, end)).replaceAll("\n", ",")}]`);
    rest = end >= 0 ? text.slice(end + 1) : rest + text;
  }
}

async function collect({ job, results }: RowsHead, lines: AsyncIterable<Buffer>): Promise<QueryResult> {
  const rows: Row[] = [];
  for await (const batch of rowsIn(lines)) for (const row of batch) rows.push(row);
  const { fields = [], rowCount = 0 } = results.at(-1) ?? {};
  return { job, fields, rows: rows.slice(rows.length - rowCount) };
}

function scriptOf<Script>(given: string | Script): Script | { script: string } {
  return typeof given === "string" ? { script: given } : given;
}

/** A cluster's REST API. Whatever fails is thrown as an OrreryError. */
export class OrreryClient {
  private readonly connection: Connection;
  readonly files: RemoteFiles;
  readonly jobs: Jobs;
  readonly rows: KeyedRows;

  constructor(options: ClientOptions = {}) {
    this.connection = new Connection(options);
    this.files = new RemoteFiles(this.connection);
    this.jobs = new Jobs(this.connection);
    this.rows = new KeyedRows(this.connection);
  }

  /** Runs a script, SQL unless it says otherwise, and holds its last statement's rows in memory. Aborting cancels it. */
  query(script: string | Input<"query">, options?: QueryOptions): Promise<QueryResult> {
    return this.streamQuery(script, collect, options);
  }

  /** Like `query`, in bounded memory. */
  streamQuery<T>(script: string | Input<"query">, read: RowReader<T>, options: QueryOptions = {}): Promise<T> {
    return runQuery(this.connection, scriptOf(script), read, options);
  }

  /** The rows of a job that was submitted as `interactive`. They can be taken once. */
  results(id: string, options: Cancellable = {}): Promise<QueryResult> {
    return readRows(this.connection, this.connection.request("jobResults", { id }, options), collect);
  }

  assist(request: Input<"assist">, options?: Cancellable): Promise<Output<"assist">> {
    return this.connection.call("assist", request, options);
  }

  explain(script: string | Input<"explain">, options?: Cancellable): Promise<Output<"explain">> {
    return this.connection.call("explain", scriptOf(script), options);
  }

  check(script: string | Input<"checkScript">, options?: Cancellable): Promise<Output<"checkScript">> {
    return this.connection.call("checkScript", scriptOf(script), options);
  }

  async identify(options?: Cancellable): Promise<Output<"identify">> {
    const identity = await this.connection.call("identify", {}, options);
    this.connection.vc ??= identity.vc;
    return identity;
  }

  async signOut(): Promise<void> {
    await this.connection.call("signOut", {});
  }

  /** Oldest first. */
  async *audit(query: Omit<Input<"listAudit">, "after"> = {}): AsyncIterable<AuditEntry> {
    for (let after: string | undefined, more = true; more; ) {
      const page: Output<"listAudit"> = await this.connection.call("listAudit", { ...query, after });
      yield* page.entries;
      [after, more] = [page.entries.at(-1)?.id, page.more];
    }
  }

  readonly catalog = {
    whole: (): Promise<Output<"showCatalog">> => this.connection.call("showCatalog", {}),
    list: (): Promise<TableInfo[]> => this.connection.call("listTables", {}),
    show: (name: string): Promise<TableInfo> => this.connection.call("showTable", { name }),
  };

  readonly tokens = {
    create: (token: Input<"createToken">): Promise<Output<"createToken">> => this.connection.call("createToken", token),
    list: (): Promise<TokenInfo[]> => this.connection.call("listTokens", {}),
    revoke: (id: string): Promise<TokenInfo> => this.connection.call("revokeToken", { id }),
    rotateKey: (input: Input<"rotateKey">): Promise<Output<"rotateKey">> => this.connection.call("rotateKey", input),
  };

  readonly vcs = {
    create: async (name: string, settings?: VcSettings): Promise<void> =>
      void (await this.connection.call("createVc", { name, settings })),
    /** Changes the settings given, and returns all that are now set. */
    set: (
      name: string,
      settings: VcSettings,
      more: Omit<Input<"editVc">, "name" | "settings"> = {},
    ): Promise<VcSettings> => this.connection.call("editVc", { name, settings, ...more }),
    list: (): Promise<Output<"listVcs">> => this.connection.call("listVcs", {}),
  };

  readonly grants = {
    create: async (grant: Grant): Promise<void> => void (await this.connection.call("grant", grant)),
    list: (): Promise<Output<"listGrants">> => this.connection.call("listGrants", {}),
    revoke: async (grant: Grant): Promise<void> => void (await this.connection.call("revokeGrant", grant)),
  };

  readonly admin = {
    status: (): Promise<Output<"status">> => this.connection.call("status", {}),
    drain: async (node: string, draining = true): Promise<void> =>
      void (await this.connection.call("drain", { node, draining })),
    holdCollection: async (held = true): Promise<void> => void (await this.connection.call("holdCollection", { held })),
    recover: (input: Input<"recover"> = {}): Promise<Output<"recover">> => this.connection.call("recover", input),
  };
}
