import type { JSX } from "preact";
import { amountOf } from "#lib/cluster/quantity.ts";
import type { Load, VcLoad } from "#lib/cluster/scheduler-api.ts";
import type { VcInfo } from "#lib/cluster/virtual-cluster.ts";
import { Badge, Facts, Listing, Meter } from "../ui/facts.tsx";
import { count, counted, duration, size } from "../ui/format.ts";
import { StateBadge } from "../ui/page.tsx";
import { TokenChart } from "./token-chart.tsx";

export function Fullness({ used, most }: { used: number; most: number }): JSX.Element {
  const share = used / most;
  return (
    <>
      {size(used)} <span class="muted">of {size(most)}</span>
      <Meter share={share} label="Space used" tone={share > 0.95 ? "bad" : share > 0.8 ? "warn" : "accent"} />
    </>
  );
}

function Queue({ vc, now }: { vc: VcLoad; now: number }): JSX.Element {
  // The operator sees every virtual cluster here, but a job only from within its own.
  const enter = (): void => localStorage.setItem("vc", vc.name);
  return (
    <Listing label={`Jobs of ${vc.name}`} headings={["Job", "State", "Why it waits", "Tokens#", "Priority#", "Age#"]}>
      {vc.jobs.map(({ id, name, state, waiting, busy, priority = 0, submitted }) => (
        <tr key={id}>
          <td class="wraps">
            <a href={`/console/jobs/${id}`} onClick={enter} onAuxClick={enter}>
              {name || id}
            </a>
          </td>
          <td>
            <StateBadge state={state} />
          </td>
          <td class="wraps">{waiting?.message}</td>
          <td class="number">{count(busy)}</td>
          <td class="number">{count(priority)}</td>
          <td class="number">{duration(now - submitted)}</td>
        </tr>
      ))}
    </Listing>
  );
}

export function VcCard({ info, load }: { info: VcInfo; load: Load | undefined }): JSX.Element {
  const { name, settings, storedBytes, runningJobs, queuedJobs, closed } = info;
  const vc = load?.vcs.find((each) => each.name === name);
  const unlisted = runningJobs + queuedJobs - (vc?.jobs.length ?? 0);
  const storage =
    settings?.storageQuota === undefined ? (
      size(storedBytes)
    ) : (
      <Fullness used={storedBytes} most={amountOf(settings.storageQuota)} />
    );
  return (
    <section class="card" aria-label={name}>
      <div class="vc">
        <div class="padded">
          <h2>
            {name} {closed && <Badge tone="muted">closed</Badge>}
          </h2>
          <Facts
            of={{
              "Tokens in use": vc && count(vc.jobs.reduce((sum, { busy }) => sum + busy, 0)),
              [settings?.tokens ? "Guaranteed" : "Fair share"]: vc?.quota && count(vc.quota.tokens),
              "At most": vc?.quota && count(vc.quota.maxTokens),
              Running: counted(runningJobs, "job"),
              Queued: counted(queuedJobs, "job"),
              Storage: storage,
            }}
          />
        </div>
        {load && vc && <TokenChart load={load} vc={vc} />}
      </div>
      {load && vc && vc.jobs.length > 0 && <Queue vc={vc} now={load.now} />}
      {vc && vc.jobs.length >= 50 && unlisted > 0 && <p class="footing">And {counted(unlisted, "more job")}.</p>}
    </section>
  );
}
