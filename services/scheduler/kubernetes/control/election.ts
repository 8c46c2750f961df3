// One replica leads, by holding a Lease. That only saves work: all that a leader does is safe if two do it.
import { V1MicroTime } from "@kubernetes/client-node";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import type { Address, KubeClient } from "../client.ts";
import { kinds, type Lease } from "../kinds.ts";

const leaseDurationSeconds = 15;
const retryMs = 2000;
/** A leader gives up before its lease can have run out. */
const renewDeadlineMs = 12_000;

export class Election {
  private held: Lease | undefined;
  private hasResigned = false;

  /** `identity` is the pod's name, so that a container which restarts takes its own lease back at once. */
  constructor(
    private readonly kube: KubeClient,
    private readonly address: Address,
    private readonly identity: string,
  ) {}

  /** Resolves once it leads. */
  async win(onLoss: () => void): Promise<void> {
    // Clocks differ, so a lease has run out when it has not changed for its duration on our own.
    for (let seen = { version: "", at: 0 }; !this.held; await delay(this.held ? 0 : retryMs)) {
      try {
        const lease = await this.kube.get(kinds.lease, this.address);
        const { resourceVersion: version = "" } = lease?.metadata ?? {};
        if (version !== seen.version) seen = { version, at: performance.now() };
        const isFree = !lease?.spec.holderIdentity || lease.spec.holderIdentity === this.identity;
        if (isFree || performance.now() - seen.at > 1000 * leaseDurationSeconds) await this.write(lease);
      } catch (error) {
        log.warn({ task: "election" }, (error as Error).message);
      }
    }
    void this.keep(onLoss);
  }

  async resign(): Promise<void> {
    this.hasResigned = true;
    const lease = this.held && (await this.kube.get(kinds.lease, this.address));
    if (lease?.spec.holderIdentity !== this.identity) return;
    const metadata = { resourceVersion: lease.metadata.resourceVersion };
    await this.kube.patch(kinds.lease, this.address, { metadata, spec: { holderIdentity: null } });
  }

  private async keep(onLoss: () => void): Promise<void> {
    const deadline = setTimeout(onLoss, renewDeadlineMs);
    for (await delay(retryMs); !this.hasResigned; await delay(retryMs)) {
      try {
        const lease = this.held ?? (await this.kube.get(kinds.lease, this.address));
        if (lease && lease.spec.holderIdentity !== this.identity) return onLoss();
        await this.write(lease);
        deadline.refresh();
      } catch (error) {
        this.held = undefined;
        log.warn({ task: "election" }, (error as Error).message);
      }
    }
  }

  private async write(lease: Lease | undefined): Promise<void> {
    const spec = { holderIdentity: this.identity, leaseDurationSeconds, renewTime: new V1MicroTime().toISOString() };
    const metadata = { resourceVersion: lease?.metadata.resourceVersion };
    this.held = await (lease
      ? this.kube.patch(kinds.lease, this.address, { metadata, spec })
      : this.kube.create(kinds.lease, { metadata: this.address, spec }));
  }
}
