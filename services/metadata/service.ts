// One replica of the metadata service: it opens the log, answers while that is sound, and halts when it is not.

import { prefixIn, prefixOf, serves } from "#lib/cluster/crew.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import { type MetadataApi, metadataApi } from "#lib/cluster/metadata-api.ts";
import { badRequest, forbidden, needsRecovery, unavailable } from "#lib/errors/codes/cluster.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { RpcCall, RpcHandlers } from "#lib/http/server.ts";
import type { TrimmedLog } from "#lib/log/log.ts";
import type { SoftState } from "#lib/soft-state/soft-state.ts";
import type { NodeLink } from "#lib/store/node-api.ts";
import { repeat } from "#lib/time/repeat.ts";
import { backupHandlers } from "./api/backups.ts";
import { historyHandlers } from "./api/history.ts";
import { jobHandlers, membersForJobs } from "./api/jobs.ts";
import { mirrorHandlers } from "./api/mirrors.ts";
import { operatingHandlers } from "./api/operating.ts";
import { rowHandlers } from "./api/rows.ts";
import { schedulingHandlers } from "./api/scheduling.ts";
import { type Handlers, type Running, Session } from "./api/session.ts";
import { signInHandlers } from "./api/sign-in.ts";
import { streamHandlers } from "./api/streams.ts";
import type { IdentityProvider } from "./identity-provider.ts";
import { Members } from "./members.ts";
import { Nodes, type StorePolicy } from "./nodes.ts";
import { isPodUrl } from "./pod-url.ts";
import { openReplica, recover } from "./replication/recovery.ts";
import { authorize, type Claims } from "./state/authority.ts";
import type { Input, Output } from "./state/context.ts";
import type { CommandName } from "./state/machine.ts";
import type { Tokens } from "./tokens.ts";
import { Upkeep } from "./upkeep/upkeep.ts";

export interface ServiceParts {
  /** Where this is set, the member of a crew may give no other address than a pod's, with this port. */
  readonly crewPort?: number | undefined;
  /** Tells this replica, in this run, from all others. */
  readonly id: string;
  openLog(): Promise<TrimmedLog>;
  readonly shared: SoftState;
  readonly link: NodeLink;
  readonly tokens: Tokens;
  readonly provider?: IdentityProvider | undefined;
  readonly storageKey: string;
  readonly policy: StorePolicy;
}

const tickMs = 100;
const leadMs = 2000;
/** A log server that is catching up can look like a lost log for a moment. */
const haltAfterMs = 3000;

const special = {
  ...streamHandlers,
  ...jobHandlers,
  ...historyHandlers,
  ...rowHandlers,
  ...schedulingHandlers,
  ...operatingHandlers,
  ...backupHandlers,
  ...mirrorHandlers,
  ...signInHandlers,
};
/** The operations that are just their command. */
type Plain = Exclude<keyof MetadataApi, keyof typeof special | "heartbeat" | "recover">;

export class MetadataService {
  readonly members: Members;
  readonly nodes: Nodes;
  private log: TrimmedLog | undefined;
  private running: (Running & { readonly stopper: AbortController }) | undefined;
  private obstacle: OrreryError = unavailable("the metadata service", "it is starting");
  private haltedSince: number | undefined;
  private highestPosition = 0;
  private isLeading = false;
  private isSharing = true;
  private recovery: Promise<Output<"recover">> | undefined;

  constructor(private readonly parts: ServiceParts) {
    this.members = new Members(parts.shared);
    this.nodes = new Nodes(this.members, parts.link, parts.storageKey, parts.policy);
  }

  start(signal?: AbortSignal): void {
    signal?.addEventListener("abort", () => this.running?.stopper.abort());
    void repeat("clock", tickMs, () => this.members.tick(), signal);
    void repeat("metadata", tickMs, () => this.supervise(), signal);
    void repeat("soft state", 2 * tickMs, () => this.share(), signal);
  }

  /** Undefined while it starts, or has halted. */
  get current(): Running | undefined {
    return this.running;
  }

  get handlers(): RpcHandlers<MetadataApi> {
    const handlerOf = (name: Plain & CommandName): Handlers<Plain>[Plain] =>
      special[name as keyof typeof special as never] ??
      ((input: never, session: Session) => session.change(name, input));
    const handle = (name: Plain) => async (input: never, call: RpcCall) => {
      const claims = await this.verify(call);
      return handlerOf(name)(input, new Session(this.required(), { claims, vc: call.vc }, call));
    };
    return {
      ...(Object.fromEntries(
        Object.keys(metadataApi).map((name) => [name, handle(name as Plain)]),
      ) as unknown as RpcHandlers<MetadataApi>),
      heartbeat: async (beat, call) => this.heartbeat(beat, await this.verify(call)),
      recover: async ({ force = false }, call) => this.recover(force, await this.verify(call)),
    };
  }

  private async share(): Promise<void> {
    try {
      await this.members.sync();
      this.isLeading = this.running !== undefined && (await this.parts.shared.lead(this.parts.id, leadMs));
      this.isSharing = true;
    } catch (error) {
      // Nobody knows who leads now, and doing the work twice is better than not at all.
      [this.isLeading, this.isSharing] = [true, false];
      throw error;
    }
  }

  private required(): Running {
    if (!this.running) throw this.obstacle;
    return this.running;
  }

  private verify({ token }: RpcCall): Promise<Claims> {
    this.members.tick();
    return this.parts.tokens.verify(token, async (id) => {
      const { replica } = this.required();
      return replica.state.tables.keys.get(id) ?? (await replica.current()).tables.keys.get(id);
    });
  }

  private async supervise(): Promise<void> {
    const { running, nodes } = this;
    if (running && !running.replica.broken) return running.replica.poll();
    if (running) {
      this.running = undefined;
      this.obstacle = unavailable("the metadata service", "it is reading its log again");
      this.highestPosition = running.replica.state.position;
      running.stopper.abort();
      // This may be the last copy of the latest records.
      await running.upkeep.backup.copyTail();
    }
    if (this.recovery) return;
    try {
      this.log ??= await this.parts.openLog();
      const replica = await openReplica(this.log, nodes, this.highestPosition);
      const upkeep = new Upkeep(replica, nodes, () => this.isLeading && this.members.isSettled);
      this.running = {
        replica,
        upkeep,
        nodes,
        tokens: this.parts.tokens,
        provider: this.parts.provider,
        stopper: new AbortController(),
      };
      this.haltedSince = undefined;
      upkeep.start(this.running.stopper.signal);
    } catch (error) {
      const obstacle = toOrreryError(error);
      this.haltedSince = obstacle.code === needsRecovery.code ? (this.haltedSince ?? Date.now()) : undefined;
      const mayPass = this.haltedSince !== undefined && Date.now() < this.haltedSince + haltAfterMs;
      this.obstacle = mayPass ? unavailable("the metadata", obstacle.message) : obstacle;
      throw error;
    }
  }

  private async heartbeat(beat: Input<"heartbeat">, claims: Claims): Promise<Output<"heartbeat">> {
    if (claims.use !== "service") throw forbidden("act as a service");
    const { role, crew } = claims;
    if (
      prefixIn(beat.name) !== prefixOf(crew) ||
      // Others append their paths to it.
      !/^https?:\/\/[^/?#@\\]+$/.test(beat.url) ||
      (crew && this.parts.crewPort !== undefined && !isPodUrl(beat.url, this.parts.crewPort)) ||
      (role === "extent-node") !== (beat.storage !== undefined) ||
      (this.members.get(beat.name)?.role ?? role) !== role
    ) {
      throw forbidden(`speak for ${beat.name}`);
    }
    const { jobs = [] } = beat;
    const isOwn = ({ id }: (typeof jobs)[number]): boolean =>
      serves(crew, this.running?.replica.state.tables.jobs.get(id) ?? { id, vc: crew?.vc ?? "" });
    this.members.record(role, { ...beat, jobs: jobs.filter(isOwn) });
    if (role === "job-manager" && !this.members.isSettled)
      throw unavailable("the list of workers", "the metadata service has only just started");
    const members = role === "job-manager" ? membersForJobs(this.members, crew) : [];
    const [replica, unshared] = [this.running?.replica, !this.isSharing];
    if (!replica) return { members, endedJobs: [], unshared };
    const { tables } = replica.state;
    // An end is final, so an old state may tell of it. A job that it lacks may only be newer.
    const isCurrent = jobs.some(({ id }) => !tables.jobs.get(id)) && (await replica.current().catch(() => undefined));
    const isOver = ({ id, epoch = Infinity }: (typeof jobs)[number]): boolean => {
      const job = tables.jobs.get(id);
      return job ? hasEnded(job.state) || job.epoch > epoch : Boolean(isCurrent);
    };
    return {
      members,
      endedJobs: jobs.filter(isOver).map(({ id }) => id),
      unshared,
      lastErased: replica.state.settings.lastErased,
    };
  }

  private recover(force: boolean, claims: Claims): Promise<Output<"recover">> {
    if (this.running) authorize(this.running.replica.state, { claims }, "operate", Date.now());
    if (claims.use !== "operator") throw forbidden("recover the metadata: that takes the operator's token");
    if (this.recovery) return this.recovery;
    if (this.running) throw badRequest("the metadata is sound, so there is nothing to recover");
    if (!this.log || this.obstacle.code !== needsRecovery.code) throw this.obstacle;
    this.recovery = recover(this.log, this.nodes, force).finally(() => {
      this.obstacle = unavailable("the metadata service", "it is starting");
      this.recovery = undefined;
    });
    return this.recovery;
  }
}
