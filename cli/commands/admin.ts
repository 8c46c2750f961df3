import { counted, size } from "#lib/text/amounts.ts";
import { moment } from "../output/printable.ts";
import { confirm, facts, printColumns, type ReportFlags, show } from "../output/report.ts";
import { note } from "../output/streams.ts";
import { openClient } from "../place.ts";

export async function status(flags: ReportFlags): Promise<void> {
  const cluster = await (await openClient(flags, "admin")).admin.status();
  const sized = (count: number | undefined): string | undefined => (count === undefined ? undefined : size(count));
  await show(flags, cluster, () => [
    ["ROLE", "NAME", "STATE", "ZONE", "REPLICAS", "USED", "FREE"],
    ...cluster.members.map((m) => [
      m.role,
      m.name,
      m.state,
      m.zone,
      m.replicas,
      sized(m.usedBytes),
      sized(m.freeBytes),
    ]),
  ]);
  if (flags.json) return;
  const totals = facts({
    "log position": cluster.logPosition,
    extents: cluster.extents,
    "under-replicated": cluster.underReplicated,
    "garbage collection": cluster.collectionHeld ? "held" : "running",
  });
  await printColumns([[], ...totals]);
}

export async function drain(node: string, flags: ReportFlags): Promise<void> {
  await (await openClient(flags, "admin")).admin.drain(node);
  await confirm(flags, { node, draining: true }, `${node} is draining; "orrery admin status" says when it is drained`);
}

export async function undrain(node: string, flags: ReportFlags): Promise<void> {
  await (await openClient(flags, "admin")).admin.drain(node, false);
  await confirm(flags, { node, draining: false }, `${node} takes replicas again`);
}

export async function hold(flags: ReportFlags): Promise<void> {
  await (await openClient(flags, "admin")).admin.holdCollection();
  await confirm(flags, { held: true }, "garbage collection is held");
}

export async function release(flags: ReportFlags): Promise<void> {
  await (await openClient(flags, "admin")).admin.holdCollection(false);
  await confirm(flags, { held: false }, "garbage collection is running");
}

export async function recover(flags: ReportFlags & { force?: boolean }): Promise<void> {
  const recovery = await (await openClient(flags, "admin")).admin.recover({ force: flags.force });
  const { position, time, silentNodes, unrecovered } = recovery;
  await show(flags, recovery, () => [
    [`recovered the metadata up to record ${position}, written at ${moment(time)}; any later commit is lost`],
    ...silentNodes.map((node) => [`${node} did not answer, and may hold later records`]),
    [`${counted(unrecovered.length, "extent")} with bytes that no recovered commit names`],
    ...unrecovered.map((lost) => [`  ${moment(lost.time)}  ${lost.extent}  ${size(lost.bytes)} for ${lost.target}`]),
  ]);
  note('garbage collection is held until "orrery admin gc release"');
}
