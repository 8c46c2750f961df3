// A grant lets its bearer read or write one extent for a while. Only the metadata service and the nodes have the key.
import { createHmac, timingSafeEqual } from "node:crypto";
import { forbidden, unauthenticated } from "../errors/codes/cluster.ts";

export type GrantMode = "read" | "write";

export const grantLifeMs = 15 * 60_000;

/** A grant for this covers every extent, and the node itself. */
export const wholeNode = "*";

function signed(key: string, claim: string): string {
  return `${claim}~${createHmac("sha256", key).update(claim).digest("base64url")}`;
}

export function issueGrant(key: string, extent: string, mode: GrantMode, now = Date.now()): string {
  return signed(key, `${extent}~${mode}~${now + grantLifeMs}`);
}

export function checkGrant(key: string, grant: string, extent: string, mode: GrantMode): void {
  const [granted, grantedMode, expires] = grant.split("~");
  const [given, expected] = [Buffer.from(grant), Buffer.from(signed(key, `${granted}~${grantedMode}~${expires}`))];
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
    throw unauthenticated("its grant is not one of this cluster's");
  }
  if (Number(expires) < Date.now()) throw unauthenticated("its grant has expired");
  if (granted !== wholeNode && (granted !== extent || grantedMode !== mode)) throw forbidden(`${mode} this extent`);
}
