// The tokens that `orrery login` has got, by cluster, in a file that only their owner can read.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { defaultVc, type TokenInfo } from "#lib/cluster/access.ts";
import { cannotRead } from "#lib/errors/codes/store.ts";
import { isAbsent } from "#lib/errors/system.ts";

export type Login = TokenInfo & { readonly token: string };

const formatVersion = 1;

const file = (): string => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "orrery", "logins.json");
const keyOf = (server: string): string => URL.parse(server)?.href ?? server;

function readAll(): Record<string, Login[]> {
  try {
    return JSON.parse(readFileSync(file(), "utf8")).servers;
  } catch (error) {
    if (isAbsent(error)) return {};
    throw cannotRead(file(), "it is damaged, or not this user's").hinting("delete it, and run `orrery login`");
  }
}

export function loginsAt(server: string): Login[] {
  return readAll()[keyOf(server)] ?? [];
}

/** Where the user has no role in `vc`, another one lets the cluster say so. */
export function loginFor(server: string, vc = defaultVc): Login | undefined {
  const logins = loginsAt(server);
  return logins.find((each) => each.vc === vc) ?? logins[0];
}

export function saveLogins(server: string, logins: readonly Login[]): void {
  const aside = `${file()}.${process.pid}`;
  mkdirSync(dirname(aside), { recursive: true, mode: 0o700 });
  writeFileSync(aside, JSON.stringify({ version: formatVersion, servers: { ...readAll(), [keyOf(server)]: logins } }), {
    mode: 0o600,
  });
  renameSync(aside, file());
}
