import { OrreryClient } from "#lib/client/client.ts";
import { podTlsFolder } from "#lib/cluster/pod.ts";
import { useTls } from "#lib/http/tls.ts";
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
  /** The Secrets of the services and of jobs' pods, with the names that each certificate needs. */
  readonly tls?: {
    readonly isGiven: boolean;
    readonly secrets: readonly { readonly name: string; readonly names: readonly string[] }[];
  };
  /** A folder of the image. */
  readonly samples?: string;
}

export type RootKey = "store" | "secret" | "nats-password" | "redis-password";

export function frontendOf({ frontend }: SetupConfig, token: string): OrreryClient {
  if (frontend.startsWith("https:")) useTls(podTlsFolder);
  return new OrreryClient({ server: frontend, token, vc: "default", persistMs: 300_000 });
}
