// Compiles and runs the statements of a request for rows in this process, within the request's limits.

import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import QuickLRU from "quick-lru";
import { describePath } from "#lib/cluster/access.ts";
import type { MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { rowLimits } from "#lib/cluster/rows-api.ts";
import { present } from "#lib/errors/assert.ts";
import { limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import { badField, badRow } from "#lib/errors/codes/data.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { RpcCall } from "#lib/http/server.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { retryingConflicts } from "#lib/plan/retry.ts";
import type { FileCache } from "#lib/volume/cache.ts";
import { CacheReader, streamOpener } from "#lib/volume/cache-reader.ts";
import { parseJobs } from "../compile.ts";
import { type KnownCatalog, Snapshot } from "../service/snapshot.ts";
import { Admission, type InTurn } from "./admission.ts";
import type { Outcome } from "./commit.ts";
import { saveGiven, volumeWith } from "./put.ts";
import { RightOfWay } from "./right-of-way.ts";
import type { Runtime } from "./runtime.ts";
import { KeyedTable, type RowStatement } from "./statements.ts";

export interface RowsParts {
  readonly metadata: MetadataEndpoint;
  readonly cache: FileCache;
  readonly scratch: string;
  readonly runtime: Runtime;
}

/** The table at one moment. */
export interface Moment {
  readonly keyed: KeyedTable;
  readonly workspace: Workspace;
  readonly signal: AbortSignal;
  run(statement: RowStatement): Promise<Outcome>;
}

export interface RowsRequest<T> {
  readonly table: string;
  /** All the values that the caller has sent, in `copiedRowsFormat`. */
  readonly text: string;
  readonly does: "read" | "put" | "delete";
  compute(moment: Moment): Promise<Outcome>;
  /** It takes no turn at the kernels. After a conflict, the request starts over. */
  finish(outcome: Outcome, moment: Moment): Promise<T> | T;
}

const kernelBudget = { memoryBytes: 2 ** 28, threads: 2, spillBytes: 2 ** 30 };
const layout = { workers: 1, maxBytesPerVertex: 2 ** 30, memoryBytes: kernelBudget.memoryBytes };

export class RequestRunner {
  private readonly kernels: KernelPool;
  private readonly catalogs = new QuickLRU<string, KnownCatalog>({ maxSize: 64 });
  private readonly admission = new Admission();
  private readonly rightOfWay = new RightOfWay();

  constructor(private readonly parts: RowsParts) {
    this.kernels = new KernelPool(kernelBudget, parts.scratch, [parts.cache.folder]);
  }

  /** The metadata service judges the token, and that it is of the call's virtual cluster, at every step. */
  async serve<T>(request: RowsRequest<T>, call: RpcCall): Promise<T> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), rowLimits.ms);
    const signal = AbortSignal.any([call.signal, deadline.signal]);
    const { vc = "" } = call;
    try {
      return await this.admission.hold(vc, Buffer.byteLength(request.text), (inTurn) => {
        let tries = 0;
        return retryingConflicts((compiled) => {
          const attempt = (): Promise<T> => this.attempt(request, { ...call, signal }, inTurn, compiled);
          return request.does === "read"
            ? attempt()
            : this.rightOfWay.pass(`${vc}/${request.table}`, tries++ > 0, attempt);
        }, signal);
      });
    } catch (thrown) {
      if (deadline.signal.aborted)
        throw limitExceeded("the time of a request for rows in seconds", rowLimits.ms / 1000).hinting(
          "a change may have been made all the same",
        );
      // The caller sees no statement, and has no file whose reading it could change.
      const error = toOrreryError(thrown);
      const isOfFile = error.code === badRow.code || error.code === badField.code;
      throw Object.assign(error, { place: undefined }, isOfFile && { hint: undefined });
    } finally {
      clearTimeout(timer);
    }
  }

  private async attempt<T>(
    request: RowsRequest<T>,
    call: RpcCall,
    inTurn: InTurn,
    compiled: (plan: JobPlan) => JobPlan,
  ): Promise<T> {
    const cleanUps: (() => void)[] = [];
    try {
      const [outcome, moment] = await inTurn(async () => {
        const moment = await this.momentOf(request, call, compiled, cleanUps);
        return [await request.compute(moment), moment] as const;
      });
      return await request.finish(outcome, moment);
    } finally {
      for (const cleanUp of cleanUps) cleanUp();
    }
  }

  private async momentOf(
    request: RowsRequest<unknown>,
    call: RpcCall,
    compiled: (plan: JobPlan) => JobPlan,
    cleanUps: (() => void)[],
  ): Promise<Moment> {
    const [{ cache, scratch, runtime }, { signal }, metadata] = [this.parts, call, this.parts.metadata.as(call)];
    if (signal.aborted) throw cancelled();
    const { catalog: known } = await Snapshot.take(metadata, this.catalogs.get(call.vc ?? ""), signal);
    this.catalogs.set(known.vc, known);
    const keyed = new KeyedTable(request.table, known.tables);

    const stored = new CacheReader(
      cache,
      streamOpener(metadata, signal),
      (path) => describePath(known.vc, path),
      signal,
    );
    const folder = mkdtempSync(join(scratch, "rows-"));
    cleanUps.push(
      () => stored.close(),
      () => rmSync(folder, { recursive: true, force: true }),
    );
    const file = request.does === "put" ? saveGiven(request.text, join(folder, "given")) : undefined;
    const workspace = { volume: volumeWith(file, stored), kernels: this.kernels, scratch };
    const run = async ({ text, given, arguments: values }: RowStatement): Promise<Outcome> => {
      const catalog = given ? { ...known, tables: new Map(known.tables).set(given.name, given) } : known;
      const plan = await present(parseJobs({ name: request.table, text }, "sql")[0]).compile({
        ...{ catalog, workspace, layout, signal, arguments: values, job: { account: known.vc } },
        ...{ parameters: new Map(), now: new Date() },
      });
      if (plan.code) throw notSupported("a request for rows that runs user code").hinting("use a query");
      return { plan, parts: await runtime.run(compiled(plan), workspace, folder, signal) };
    };
    return { keyed, workspace, signal, run };
  }
}
