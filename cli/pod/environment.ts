// What a pod is told through its variables.
import { mkdirSync } from "node:fs";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import { prefixOf } from "#lib/cluster/crew.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { podFolder, podPorts, podVariables } from "#lib/cluster/pod.ts";
import { badUsage } from "#lib/errors/codes/job.ts";

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw badUsage(`the variable ${name} is not set`);
  return value;
}

export function givenConfig<Config>(): Config {
  return JSON.parse(variable(podVariables.config));
}

/** What every role has. Whatever is given wins over what is derived. */
export function serviceConfig<Config extends ServiceConfig>(): Config {
  const given = givenConfig<Partial<Config>>();
  const address = variable(podVariables.address);
  const dir = join(podFolder, "data");
  mkdirSync(dir, { recursive: true });
  return {
    name: prefixOf(given.crew) + variable(podVariables.name),
    host: variable(podVariables.host),
    // Not the pod's own address alone, since a forwarded port arrives on loopback.
    listen: { host: isIPv6(address) ? "::" : "0.0.0.0", port: podPorts.http },
    url: `${given.tls ? "https" : "http"}://${isIPv6(address) ? `[${address}]` : address}:${podPorts.http}`,
    dir,
    token: variable(podVariables.token),
    ...given,
  } as Config;
}
