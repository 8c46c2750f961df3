// Who is alive, as far as this replica knows. A wrong belief costs work, never data.
import { setMaxListeners } from "node:events";
import { type Crew, prefixIn, prefixOf } from "#lib/cluster/crew.ts";
import { type Heartbeat, heartbeatIntervalMs, type Member, type ServiceRole } from "#lib/cluster/members.ts";
import type { SoftState } from "#lib/soft-state/soft-state.ts";

/** Long enough for a member to give up on a frozen replica and turn to the next. */
export const deadAfterMs = 4000;
const forgetAfterMs = 3_600_000;
const forgetPassingAfterMs = 30_000;
const pauseMs = 1500;
/** Requests that waited this long in a socket may have been made again elsewhere, and forgotten since. */
const longPauseMs = 60_000;

interface Sighting {
  readonly member: Member;
  readonly jobs: NonNullable<Heartbeat["jobs"]>;
  readonly time: number;
}

/** A pod that is replaced has another name, except an extent node's. */
function isPassing({ role }: Member): boolean {
  return role !== "extent-node";
}

export class Members {
  /** Since when this replica has been listening without a break. */
  awakeSince = Date.now();
  private lastTick = Date.now();
  private waryUntil = 0;
  private readonly sightings = new Map<string, Sighting>();
  private readonly deaths = new Map<string, AbortController>();

  constructor(private readonly shared: SoftState) {}

  record(role: ServiceRole, { jobs = [], ...beat }: Heartbeat): void {
    const sighting = { member: { ...beat, role }, jobs: role === "job-manager" ? jobs : [], time: Date.now() };
    this.sightings.set(beat.name, sighting);
    this.shared.put(beat.name, JSON.stringify(sighting)).catch(() => undefined);
  }

  /** Learns what the other replicas have heard. */
  async sync(): Promise<void> {
    for (const [name, text] of Object.entries(await this.shared.all())) {
      const sighting: Sighting = JSON.parse(text);
      if (sighting.time + (isPassing(sighting.member) ? forgetPassingAfterMs : forgetAfterMs) < Date.now()) {
        this.sightings.delete(name);
        await this.shared.remove(name);
      } else if (sighting.time > (this.sightings.get(name)?.time ?? 0)) this.sightings.set(name, sighting);
    }
  }

  /** Call this often. Nobody is blamed for the time in which this process itself stood still. */
  tick(): void {
    const now = Date.now();
    const gap = now - this.lastTick;
    this.lastTick = now;
    if (gap > longPauseMs) this.waryUntil = now + pauseMs;
    if (gap > pauseMs) {
      this.awakeSince = now;
      for (const [name, old] of this.sightings)
        this.sightings.set(name, { ...old, time: Math.min(now, old.time + gap) });
    }
    for (const [name, death] of this.deaths) {
      if (this.isLive(name)) continue;
      this.deaths.delete(name);
      death.abort();
    }
  }

  get justWoke(): boolean {
    return Date.now() < this.waryUntil;
  }

  /** Whether every live member has had the time to be heard. */
  get isSettled(): boolean {
    return Date.now() - this.awakeSince > 2 * heartbeatIntervalMs;
  }

  get(name: string): Member | undefined {
    return this.sightings.get(name)?.member;
  }

  all(): Member[] {
    return [...this.sightings.values()].map(({ member }) => member).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  live(role: ServiceRole): Member[] {
    return this.all().filter((member) => member.role === role && this.isLive(member.name));
  }

  /** Without a crew: those that serve the whole cluster. */
  liveIn(crew: Crew | undefined, role: ServiceRole): Member[] {
    return this.live(role).filter(({ name }) => prefixIn(name) === prefixOf(crew));
  }

  isLive(name: string): boolean {
    return this.sightings.has(name) && this.silentMs(name) < deadAfterMs;
  }

  silentMs(name: string): number {
    return Date.now() - (this.sightings.get(name)?.time ?? this.awakeSince);
  }

  /** Aborts when the member is taken for dead. */
  deathOf(name: string): AbortSignal {
    const death = this.deaths.get(name) ?? new AbortController();
    setMaxListeners(0, death.signal);
    this.deaths.set(name, death);
    return death.signal;
  }

  /** What live job managers say of their jobs, by `job/epoch`. */
  heldJobs(): Map<string, Sighting["jobs"][number]> {
    const live = [...this.sightings.values()].filter(({ member }) => this.isLive(member.name));
    return new Map(live.flatMap(({ jobs }) => jobs.map((job) => [`${job.id}/${job.epoch}`, job] as const)));
  }
}
