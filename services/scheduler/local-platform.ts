// `orrery up`: standing workers, whose slots are the tokens.

import pLimit from "p-limit";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { edited, type VcEdit } from "#lib/cluster/scheduler-api.ts";
import { mostTokensOf, podSettings, type VcSettings } from "#lib/cluster/virtual-cluster.ts";
import { type SecretReader, secretFiles } from "#lib/connectors/secrets.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import type { Obstacle } from "./core/queue.ts";
import type { Quota, Quotas } from "./core/quota.ts";
import type { Ledger } from "./ledger.ts";
import type { Platform } from "./platform.ts";

const size = { cpu: 1, memory: 1 };

function checkLocal({ settings = {} }: VcEdit): void {
  const foreign = Object.keys(settings).find((name) => name in podSettings);
  if (foreign) throw badRequest(`${foreign} is about pods, and this cluster does not run on Kubernetes`);
}

export class LocalPlatform implements Platform {
  private readonly inTurn = pLimit(1);
  /** A worker that restarts must not shrink everybody's share meanwhile. */
  private slots = 1;

  constructor(
    private readonly ledger: Ledger,
    private readonly metadata: MetadataClient,
    /** Where a secret with a relative path lies. */
    private readonly folder = ".",
  ) {}

  /** Those without a quota share equally what the busy ones with a quota leave. */
  quotas(): Quotas {
    this.slots = Math.max(this.slots, this.ledger.standing?.slots ?? 0);
    const { slots } = this;
    const vcs = [...this.ledger.vcs.values()];
    const busy = vcs.filter(({ queuedJobs, runningJobs }) => queuedJobs + runningJobs > 0);
    const left = busy.reduce((count, { settings }) => count - (settings?.tokens ?? 0), slots);
    const share = Math.max(1, Math.floor(left / (busy.filter(({ settings }) => !settings?.tokens).length || 1)));
    const quotas = vcs.map(({ name, settings = {} }): [string, Quota] => {
      const maxTokens = mostTokensOf(settings) ?? slots;
      const { tokens = Math.min(share, maxTokens) } = settings;
      return [name, { tokens, maxTokens, queries: settings.tokens ?? Infinity, size }];
    });
    return { byVc: new Map(quotas), capacity: { cpu: slots, memory: slots } };
  }

  dedicates(): boolean {
    return false;
  }

  obstacleOf({ epoch }: { readonly epoch: number }): Obstacle | undefined {
    if (epoch === 0) return { reason: "NoJobManager", message: "no job manager has taken the job" };
    return this.ledger.standing?.slots === 0 ? { reason: "NoWorker", message: "no worker is alive" } : undefined;
  }

  retiringIn(): readonly string[] {
    return [];
  }

  secretsOf(): SecretReader {
    return secretFiles(this.folder);
  }

  async recurrenceOf(): Promise<never> {
    throw badRequest("this cluster does not run on Kubernetes, and so has no RecurringJobs").hinting(
      "give a script file and --schedule",
    );
  }

  async createVc(edit: VcEdit): Promise<void> {
    checkLocal(edit);
    const settings = edited({}, edit);
    await this.metadata.createVc({ name: edit.name });
    if (edit.settings) await this.metadata.setVc({ name: edit.name, settings });
  }

  editVc(edit: VcEdit): Promise<VcSettings> {
    checkLocal(edit);
    return this.inTurn(async () => {
      const vc = (await this.metadata.listVcs({})).find(({ name }) => name === edit.name);
      if (!vc) throw notFound(`virtual cluster "${edit.name}"`).hinting("see `orrery vc list`");
      const settings = edited(vc.settings ?? {}, edit);
      await this.metadata.setVc({ name: vc.name, settings });
      return settings;
    });
  }
}
