import { baseOf, Connection } from "#lib/client/connection.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { type MirrorInfo, mirrorNamePattern } from "#lib/mirror/api.ts";
import { usualIntervalSeconds } from "#lib/mirror/limits.ts";
import { type Choice, describeScope, scopesOf } from "#lib/mirror/scope.ts";
import { counted, size } from "#lib/text/amounts.ts";
import { loginFor } from "../logins.ts";
import { catchUp, follow, followingPersistMs } from "../mirror/follow.ts";
import { MirrorRunner, type Round } from "../mirror/runner.ts";
import { confirm, type Line, type ReportFlags, show } from "../output/report.ts";
import { note } from "../output/streams.ts";
import { clusterOf } from "../place.ts";
import { stopSignal } from "../signals.ts";

interface RunFlags extends ReportFlags, Choice {
  readonly to: string;
  readonly toVc?: string;
  readonly rate?: number;
  readonly interval?: number;
  readonly once?: boolean;
}

const unchanged: Round = { files: 0, tables: 0, objects: 0, removed: 0, bytes: 0 };

const timeOf = (ms: number): string => new Date(ms).toISOString();

function report(round: Round | undefined, flags: ReportFlags): Promise<void> {
  const { files, tables, objects, removed, bytes } = round ?? unchanged;
  const changed = `${counted(files, "file")}, ${counted(tables, "table")} and ${counted(objects, "other object")}`;
  const message = round ? `mirrored ${changed}, removed ${removed}, sent ${size(bytes)}` : "nothing has changed";
  return confirm(flags, { committed: round !== undefined, ...(round ?? unchanged) }, message);
}

export async function run(name: string, flags: RunFlags): Promise<void> {
  if (!mirrorNamePattern.test(name))
    throw badUsage("a mirror's name has up to 128 lower-case letters, digits, dots and dashes");
  const scopes = scopesOf(flags);
  const source = clusterOf(flags, "mirror");
  // The source's token is never shown to another cluster.
  const shared = baseOf(flags.to) === baseOf(source.server) ? process.env.ORRERY_TOKEN : undefined;
  const token = process.env.ORRERY_TO_TOKEN || shared || loginFor(flags.to, flags.toVc)?.token;
  if (!token)
    throw badUsage("there is no token for the far side").hinting("set ORRERY_TO_TOKEN, or `orrery login` there");
  const persistMs = flags.once ? undefined : followingPersistMs;
  const sides = {
    source: new Connection({ ...source, persistMs }),
    far: new Connection({ server: flags.to, vc: flags.toVc, token, persistMs }),
  };
  const signal = stopSignal();
  const runner = new MirrorRunner(sides, { name, ...scopes, bytesPerSecond: flags.rate }, signal);
  if (flags.once) return report(await catchUp(runner), flags);
  const listener = {
    onCommit: (round: Round) => report(round, flags),
    onProblem: ({ message }: Error) => note(`${message}; trying again`),
  };
  await follow(runner, flags.interval ?? 1000 * usualIntervalSeconds, listener, signal);
}

function lineOf({ name, to, commits, lagMs, problem }: MirrorInfo): Line {
  const state = problem ?? (commits === 0 ? "making its first copy" : "");
  return [name, "in", describeScope(to), `${(lagMs / 1000).toFixed(1)} s`, state];
}

export async function list(flags: ReportFlags): Promise<void> {
  const mirrors = await new Connection(clusterOf(flags, "mirror list")).call("listMirrors", {});
  await show(flags, mirrors, () => [
    ["NAME", "WAY", "WHAT", "LAG", "NOTE"],
    ...mirrors.incoming.map(lineOf),
    ...mirrors.outgoing.map(({ name, from, target, heard }) => {
      return [name, "out", describeScope(from), "", `to ${target}, heard ${timeOf(heard)}`];
    }),
  ]);
}

export async function stop(name: string, flags: ReportFlags): Promise<void> {
  const mirror = await new Connection(clusterOf(flags, "mirror stop")).call("stopMirror", { name });
  const state = mirror.asOf === undefined ? "nothing had arrived" : `it is as of ${timeOf(mirror.asOf)}`;
  await confirm(flags, mirror, `stopped ${name}: ${describeScope(mirror.to)} can be written, and ${state}`);
}
