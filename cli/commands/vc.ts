import type { VcInfo, VcSettings } from "#lib/client/index.ts";
import { amountOf } from "#lib/cluster/quantity.ts";
import type { SettingName } from "#lib/cluster/scheduler-api.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { size } from "#lib/text/amounts.ts";
import { settingOptions } from "../declare/vc.ts";
import { moment } from "../output/printable.ts";
import { confirm, facts, type ReportFlags, show as showValue } from "../output/report.ts";
import { openClient } from "../place.ts";

type SettingFlags = ReportFlags & Readonly<Record<string, unknown>>;

/** Undefined where no option sets any. */
function settingsIn(flags: SettingFlags, unset: readonly SettingName[] = []): VcSettings | undefined {
  const settings: Record<string, unknown> = {};
  for (const { setting, option } of settingOptions) {
    const value = flags[option.attributeName()];
    if (value === undefined) continue;
    const [name = setting, part] = setting.split(".");
    if (unset.some((each) => each === setting || each === name)) throw badUsage(`${option.long} is both set and unset`);
    settings[name] = part ? { ...(settings[name] ?? {}), [part]: value } : value;
  }
  return Object.keys(settings).length > 0 ? settings : undefined;
}

export async function create(name: string, flags: SettingFlags): Promise<void> {
  const settings = settingsIn(flags);
  await (await openClient(flags, "vc")).vcs.create(name, settings);
  await confirm(flags, { name, settings }, `created the virtual cluster ${name}`);
}

export async function set(name: string, flags: SettingFlags & { unset?: SettingName[] }): Promise<void> {
  const { unset } = flags;
  const given = settingsIn(flags, unset);
  if (!given && !unset) throw badUsage("give a setting to change").hinting("see `orrery vc set --help`");
  const settings = await (await openClient(flags, "vc")).vcs.set(name, given ?? {}, { unset });
  await confirm(flags, { name, settings }, `changed the virtual cluster ${name}`);
}

export async function show(name: string, flags: ReportFlags): Promise<void> {
  const vc = (await (await openClient(flags, "vc")).vcs.list()).find((each) => each.name === name);
  if (!vc) throw notFound(`virtual cluster "${name}"`).hinting("see `orrery vc list`");
  const {
    tokenSize: { cpu, memory, disk } = {},
    namespaces,
    connections,
    mirrorSources,
    readers,
    writers,
    admins,
    ...plain
  } = vc.settings ?? {};
  await showValue(flags, vc, () => [
    ...facts({ name, state: vc.closed ? "closed" : undefined, created: moment(vc.created) }),
    ...facts({ running: vc.runningJobs, queued: vc.queuedJobs, stored: size(vc.storedBytes) }),
    ...facts({
      ...plain,
      namespaces: namespaces?.join(","),
      connections: connections?.map((each) => each.name).join(","),
      mirrorSources: mirrorSources?.map((each) => each.name).join(","),
    }),
    ...facts({ readers: readers?.join(", "), writers: writers?.join(", "), admins: admins?.join(", ") }),
    ...facts({ "tokenSize.cpu": cpu, "tokenSize.memory": memory, "tokenSize.disk": disk }),
  ]);
}

function tokensOf({ closed, settings: { tokens, maxTokens } = {} }: VcInfo): string {
  if (closed) return "closed";
  return maxTokens === undefined || maxTokens === tokens ? `${tokens ?? "-"}` : `${tokens ?? "-"} (up to ${maxTokens})`;
}

function quotaOf({ settings: { storageQuota } = {} }: VcInfo): string {
  return storageQuota === undefined ? "-" : size(amountOf(storageQuota));
}

export async function list(flags: ReportFlags): Promise<void> {
  const vcs = await (await openClient(flags, "vc")).vcs.list();
  await showValue(flags, vcs, () => [
    ["NAME", "TOKENS", "RUNNING", "QUEUED", "STORED", "QUOTA", "CREATED"],
    ...vcs.map((vc) => {
      const { name, runningJobs, queuedJobs, storedBytes, created } = vc;
      return [name, tokensOf(vc), runningJobs, queuedJobs, size(storedBytes), quotaOf(vc), moment(created)];
    }),
  ]);
}
