// Tokens and grants.

import type { Grant, TokenInfo, UserRole } from "#lib/client/index.ts";
import type { AuditEntry } from "#lib/cluster/audit.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { moment } from "../output/printable.ts";
import { confirm, type ReportFlags, show } from "../output/report.ts";
import { print } from "../output/streams.ts";
import { openClient } from "../place.ts";

export async function createToken(
  flags: ReportFlags & { role: UserRole; expires?: number; note?: string },
): Promise<void> {
  const client = await openClient(flags, "token");
  const issued = await client.tokens.create({ role: flags.role, lifetimeMs: flags.expires, note: flags.note });
  if (!flags.json) await print(`${issued.token}\n`);
  await confirm(flags, issued, `token ${issued.id}: ${issued.role} of ${issued.vc} until ${moment(issued.expires)}`);
}

function stateOf({ revoked, expires }: TokenInfo): string {
  if (revoked !== undefined) return "revoked";
  return expires <= Date.now() ? "expired" : "valid";
}

export async function listTokens(flags: ReportFlags & { role?: UserRole }): Promise<void> {
  const all = await (await openClient(flags, "token")).tokens.list();
  const tokens = all.filter(({ role }) => role === (flags.role ?? role));
  await show(flags, tokens, () => [
    ["ID", "VC", "ROLE", "STATE", "EXPIRES", "KEY", "NOTE"],
    ...tokens.map((t) => [t.id, t.vc, t.role, stateOf(t), moment(t.expires), t.key, t.user ?? t.note]),
  ]);
}

/** One who holds a leaked token may not know its id. */
function idOf(given: string): string {
  const [, claims] = given.split(".");
  if (claims === undefined) return given;
  try {
    return String(JSON.parse(Buffer.from(claims, "base64url").toString()).id);
  } catch {
    throw badUsage("that is neither a token nor a token's id");
  }
}

export async function revokeToken(given: string, flags: ReportFlags): Promise<void> {
  const token = await (await openClient(flags, "token")).tokens.revoke(idOf(given));
  await confirm(flags, token, `revoked token ${token.id}: ${token.role} of ${token.vc}`);
}

export async function rotateKey(flags: ReportFlags & { overlap: number }): Promise<void> {
  const rotation = await (await openClient(flags, "token")).tokens.rotateKey({ overlapMs: flags.overlap });
  const until = moment(rotation.earlierKeysUntil);
  await confirm(flags, rotation, `new tokens are signed with key ${rotation.key}; earlier ones work until ${until}`);
}

interface GrantFlags extends ReportFlags {
  readonly table?: string;
  readonly module?: string;
  readonly to?: string;
  readonly from?: string;
  readonly list?: boolean;
}

function grantOf(path: string | undefined, { table, module }: GrantFlags, to: string | undefined): Grant {
  if (to === undefined) throw badUsage("say who may read it, with --to");
  const names = { path, table, module };
  const [given, other] = (["path", "table", "module"] as const).flatMap((kind) => {
    const name = names[kind];
    return name === undefined ? [] : { kind, name, to };
  });
  if (given && !other) return given;
  throw badUsage("give either a path, --table or --module");
}

export async function grant(path: string | undefined, flags: GrantFlags): Promise<void> {
  const client = await openClient(flags, "grant");
  if (flags.list) {
    if (path !== undefined) throw badUsage("--list takes no path");
    const grants = await client.grants.list();
    return show(flags, grants, () => [
      ["FROM", "TO", "KIND", "NAME"],
      ...grants.map(({ from, to, kind, name }) => [from, to, kind, name]),
    ]);
  }
  const given = grantOf(path, flags, flags.to);
  await client.grants.create(given);
  await confirm(flags, given, `${given.to} may now read the ${given.kind} ${given.name}`);
}

export async function revoke(path: string | undefined, flags: GrantFlags): Promise<void> {
  const taken = grantOf(path, flags, flags.from);
  await (await openClient(flags, "revoke")).grants.revoke(taken);
  await confirm(flags, taken, `took the ${taken.kind} ${taken.name} back from ${taken.to}`);
}

export async function audit(flags: ReportFlags & { since?: number; kind?: AuditEntry["kind"] }): Promise<void> {
  const query = { since: flags.since && Math.round(Date.now() - flags.since), kind: flags.kind };
  const entries: AuditEntry[] = [];
  for await (const entry of (await openClient(flags, "audit")).audit(query)) entries.push(entry);
  await show(flags, entries, () => [
    ["TIME", "VC", "WHO", "ACTION", "TARGET"],
    ...entries.map(({ time, vc = "-", who, action, target }) => [moment(time), vc, who, action, target]),
  ]);
}
