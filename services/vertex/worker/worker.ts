import { readdirSync } from "node:fs";
import QuickLRU from "quick-lru";
import { type Crew, serves } from "#lib/cluster/crew.ts";
import type { MetadataApi, MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { present } from "#lib/errors/assert.ts";
import { forbidden } from "#lib/errors/codes/cluster.ts";
import type { OutputOf } from "#lib/http/rpc.ts";
import type { WorkerParts } from "./attempt.ts";
import { WorkerJob } from "./job.ts";

type Identity = OutputOf<MetadataApi["identify"]>;

const identityLifeMs = 5000;

/** A worker's jobs, and who may reach them. */
export class Worker {
  private readonly jobs = new Map<string, { readonly job: WorkerJob; readonly tokens: Set<string> }>();
  /** A vertex token is good until its job ends, which the heartbeat tells. So a job goes on while metadata is away. */
  private readonly jobsByToken = new Map<string, WorkerJob>();
  private readonly identities = new QuickLRU<string, Promise<Identity>>({ maxSize: 1000, maxAge: identityLifeMs });

  constructor(
    private readonly scratch: string,
    private readonly metadata: MetadataEndpoint,
    readonly parts: WorkerParts,
    private readonly crew?: Crew,
  ) {}

  get jobIds(): string[] {
    return [...this.jobs.keys()];
  }

  async jobOf(token: string): Promise<WorkerJob> {
    const known = this.jobsByToken.get(token);
    if (known) return known;
    const { role, job: id, vc } = await this.identify(token);
    if (role !== "vertex" || id === undefined) throw forbidden("use a worker");
    if (!serves(this.crew, { id, vc: vc ?? "" })) throw forbidden("use another's worker");
    const held = this.jobs.get(id) ?? {
      job: new WorkerJob(id, present(vc, "a job's virtual cluster"), this.scratch, this.metadata, this.parts),
      tokens: new Set(),
    };
    this.jobs.set(id, held);
    held.tokens.add(token);
    this.jobsByToken.set(token, held.job);
    return held.job;
  }

  async checkResultsToken(token: string, id: string): Promise<void> {
    const { role, job } = await this.identify(token);
    if (job !== id || (role !== "results" && role !== "vertex")) throw forbidden("read this job's results");
  }

  async end(ids: readonly string[]): Promise<void> {
    const ending = ids.flatMap((id) => {
      const held = this.jobs.get(id);
      this.jobs.delete(id);
      for (const token of held?.tokens ?? []) {
        this.jobsByToken.delete(token);
        this.identities.delete(token);
      }
      return held?.job.end() ?? [];
    });
    if (ending.length === 0) return;
    await Promise.all(ending);
    if (readdirSync(this.scratch).some((name) => name.startsWith("spill-"))) this.parts.slots.renewKernels();
  }

  private identify(token: string): Promise<Identity> {
    let identity = this.identities.get(token);
    if (!identity) {
      identity = this.metadata.as({ token }).identify({});
      identity.catch(() => this.identities.delete(token));
      this.identities.set(token, identity);
    }
    return identity;
  }
}
