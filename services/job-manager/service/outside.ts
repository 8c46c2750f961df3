// One job's dealings with systems outside Orrery. Its job manager alone writes there, from what the vertices have stored.
import { clusterConnectors } from "#lib/cluster/ask-scheduler.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { piecesOf } from "#lib/cluster/worker-api.ts";
import type { Connectors } from "#lib/connectors/connectors.ts";
import type { Publication } from "#lib/connectors/publication.ts";
import { checkRemoteInputs, Publisher } from "#lib/connectors/publisher.ts";
import { beginReading, type Reading } from "#lib/connectors/reading.ts";
import { forbidden, jobEnded } from "#lib/errors/codes/cluster.ts";
import { remoteUnavailable } from "#lib/errors/codes/connectors.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { CallOptions } from "#lib/http/rpc.ts";
import { changesStore, type OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { readPieces } from "#lib/store/reader.ts";
import { delay } from "#lib/time/delay.ts";
import type { Claim, ManagerParts } from "./claimed-job.ts";

/** Giving up leaves some of a committed job's files unshown, so an outage is waited out. */
const publishingMs = 3_600_000;

/** It is made for each statement, which so sees the connections and credentials of its own time. */
export class Outside {
  private readonly asManager: MetadataClient;
  private readonly connectors: Connectors;
  private readonly publisher: Publisher;
  private readonly untilAnswered: CallOptions;

  constructor(
    private readonly manager: ManagerParts,
    private readonly claim: Claim,
    private readonly signal: AbortSignal,
  ) {
    const served = { token: claim.tokens.manager };
    this.asManager = manager.metadata.as(served);
    this.connectors = clusterConnectors(manager.metadata, manager.token, served, signal);
    this.publisher = new Publisher(this.connectors, (part: OutputPart) =>
      readPieces(this.asManager, piecesOf(part), signal),
    );
    this.untilAnswered = { signal, persistMs: Number.POSITIVE_INFINITY };
  }

  async read(plan: JobPlan): Promise<Reading> {
    const { mayWrite } = this.claim;
    if (plan.connections?.written.length && !mayWrite) throw forbidden("write: that takes the role writer");
    // Such code could take a credential from its pod, and write with it.
    if (plan.connections && plan.code && !mayWrite)
      throw forbidden("run user code over a connection: that takes the role writer");
    return beginReading(plan, this.connectors, this.signal);
  }

  /** `record` is the statement's commit. */
  async commit(plan: JobPlan, parts: OutputParts, record: (publication?: Publication) => Promise<void>): Promise<void> {
    const { connectors, publisher, signal } = this;
    const publication = plan.connections?.written.length ? await publisher.stage(plan, parts, signal) : undefined;
    try {
      if (plan.connections && changesStore(plan)) await checkRemoteInputs(plan, connectors, signal);
      await record(publication);
    } catch (error) {
      if (publication && !(await this.hasSuccessor(error))) await publisher.discard(publication);
      publisher.close();
      throw error;
    }
    if (publication) await this.finish(publication);
  }

  /** Returns whether the job has ended. */
  async finish(publication: Publication): Promise<boolean> {
    let latest = publication;
    const note = (changed?: Publication): Promise<{ hasEnded: boolean }> => {
      latest = changed ?? latest;
      return this.asManager.notePublication({ publication: changed }, this.untilAnswered);
    };
    for (const deadline = Date.now() + publishingMs; ; await delay(1000, this.signal)) {
      try {
        await this.publisher.publish(latest, note).finally(() => this.publisher.close());
        return (await note()).hasEnded;
      } catch (error) {
        if (toOrreryError(error).code !== remoteUnavailable.code || Date.now() > deadline) throw error;
      }
    }
  }

  /** A commit whose answer was lost may be recorded, and then another job manager needs what was staged. */
  private async hasSuccessor(error: unknown): Promise<boolean> {
    const isEnded = (thrown: unknown): boolean => toOrreryError(thrown).code === jobEnded.code;
    if (!this.signal.aborted && !isEnded(error)) return false;
    const asVertex = this.manager.metadata.as({ token: this.claim.tokens.vertex });
    return asVertex.identify({}).then(Boolean, (thrown) => !isEnded(thrown));
  }
}
