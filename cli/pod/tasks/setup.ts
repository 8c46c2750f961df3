import { OrreryClient } from "#lib/client/client.ts";
import type { ExtentNodeSet } from "../extent-nodes.ts";

/** What the chart tells the Jobs that run before and after an install, an upgrade or a rollback. */
export interface SetupConfig {
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly frontend: string;
  readonly extentNodes: ExtentNodeSet;
  /** The Secret from which all else comes, and the keys that this release needs in it. */
  readonly root: { readonly name: string; readonly isGiven: boolean; readonly keys: readonly RootKey[] };
  /** The Secret for what is derived from it. */
  readonly tokens: string;
  /** A folder of the image. */
  readonly samples?: string;
}

export type RootKey = "store" | "secret" | "nats-password" | "redis-password";

export function frontendOf({ frontend }: SetupConfig, token: string): OrreryClient {
  return new OrreryClient({ server: frontend, token, vc: "default", persistMs: 300_000 });
}
