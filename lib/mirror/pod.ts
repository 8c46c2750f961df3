// What the operator and the pod of a Mirror agree on.
import * as z from "zod/mini";
import { field } from "../cluster/described.ts";
import type { Scope } from "./scope.ts";

export const sourceNameSchema = z.string().check(z.maxLength(63), z.regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/));

/** Only who may edit a VirtualCluster chooses hosts and Secrets. A Mirror picks among these by name. */
export const mirrorSourceSchema = z.object({
  name: sourceNameSchema,
  url: z.string().check(z.minLength(1), z.maxLength(1024), z.describe("The other cluster's frontend.")),
  secret: z
    .string()
    .check(z.maxLength(253), z.regex(/^[a-z0-9][-.a-z0-9]*$/))
    .check(z.describe("A Secret in the virtual cluster's namespace, with ORRERY_TOKEN and perhaps CA_CERT.")),
  virtualCluster: field(z.string().check(z.maxLength(40)), "The one to read there. Unset, the token's own."),
});
export type MirrorSource = z.infer<typeof mirrorSourceSchema>;

/** What the schema cannot say. It never quotes a URL, which might hold a password. */
export function problemAmongSources(sources: readonly MirrorSource[]): string | undefined {
  for (const [at, { name, url }] of sources.entries()) {
    const { protocol = "", username, password, search, hash } = URL.parse(url) ?? {};
    if (!/^https?:$/.test(protocol) || username || password || search || hash)
      return `the mirror source "${name}" needs an HTTP URL without a user or parameters`;
    if (sources.findIndex((other) => other.name === name) < at) return `two mirror sources are named "${name}"`;
  }
  return undefined;
}

export interface MirrorPodConfig {
  readonly name: string;
  readonly from: Scope;
  readonly to: Scope;
  readonly target: string;
  readonly bytesPerSecond: number | undefined;
  readonly intervalMs: number;
  readonly source: { readonly server: string; readonly vc: string | undefined };
  readonly frontend: string;
}

/** Beside those of every pod. */
export const mirrorVariables = {
  sourceToken: "ORRERY_SOURCE_TOKEN",
  sourceAuthority: "ORRERY_SOURCE_CA",
  ownAuthority: "ORRERY_CA",
};
