// A service's certificate and the authority that it trusts, from a folder in cert-manager's layout. Renewals need no restart.
import { readFileSync } from "node:fs";
import { Agent } from "node:https";
import { isIP } from "node:net";
import { join } from "node:path";
import { checkServerIdentity, createSecureContext, rootCertificates } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import { badUsage } from "../errors/codes/job.ts";
import { log } from "../telemetry/log.ts";
import { sendThrough } from "./request.ts";

/** Pods are called by their addresses, which no certificate can know. So theirs have this name. */
export const podName = "orrery-pod";

export interface TlsMaterial {
  readonly cert: string;
  readonly key: string;
  readonly ca: string;
}

const pollMs = 1000;
const listeners: ((material: TlsMaterial) => void)[] = [];
let current: TlsMaterial | undefined;

export function tlsFiles(folder: string): TlsMaterial {
  return { cert: join(folder, "tls.crt"), key: join(folder, "tls.key"), ca: join(folder, "ca.crt") };
}

function load(folder: string): void {
  const { cert, key, ca } = tlsFiles(folder);
  const material = { cert: readFileSync(cert, "utf8"), key: readFileSync(key, "utf8"), ca: readFileSync(ca, "utf8") };
  if (isDeepStrictEqual(material, current)) return;
  // Throws while only one of the pair has been replaced.
  createSecureContext(material);
  current = material;
  const agent = new Agent({
    ...{ keepAlive: true, timeout: 5000, secureContext: createSecureContext({ ca: material.ca }) },
    checkServerIdentity: (host, peer) =>
      checkServerIdentity(host, peer) && checkServerIdentity(isIP(host) ? podName : host, peer),
  });
  sendThrough(agent);
  for (const listener of listeners) listener(material);
}

/** From now on this process's servers speak TLS, and it trusts no other authority for Orrery's services. */
export function useTls(folder: string): void {
  try {
    load(folder);
  } catch (error) {
    throw badUsage(`${folder} needs a matching tls.crt and tls.key, and ca.crt: ${(error as Error).message}`);
  }
  let complaint = "";
  const reload = (): void => {
    try {
      load(folder);
    } catch (error) {
      const { message } = error as Error;
      if (message !== complaint) log.warn({ task: "tls" }, `the certificate stays as it was: ${message}`);
      complaint = message;
    }
  };
  setInterval(reload, pollMs).unref();
}

/** Undefined without TLS. `onRenewal` gets each later one. */
export function serverTls(onRenewal: (material: TlsMaterial) => void): TlsMaterial | undefined {
  if (current) listeners.push(onRenewal);
  return current;
}

/** For NATS and Redis, which may be somebody else's. Their clients read it again for each connection. */
export const brokerTls = {
  get ca(): string[] | undefined {
    return current && [...rootCertificates, current.ca];
  },
};
