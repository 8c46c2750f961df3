// Secrets are made in the cluster, so that the chart renders the same every time and no release record holds them.
import { randomBytes, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import type { ServiceRole } from "#lib/cluster/members.ts";
import { present } from "#lib/errors/assert.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { log } from "#lib/telemetry/log.ts";
import { storageKeyOf, tokensFrom } from "#services/metadata/tokens.ts";
import type { KubeClient } from "#services/scheduler/kubernetes/client.ts";
import { kinds, type Secret } from "#services/scheduler/kubernetes/kinds.ts";
import { newCertificates } from "./certificates.ts";
import type { RootKey, SetupConfig } from "./setup.ts";

const standingRoles: readonly ServiceRole[] = ["metadata", "extent-node", "compiler", "frontend", "scheduler"];

/** A password goes into URLs and configuration files as it is. */
const password = { bytes: 24, pattern: /^[\w.~-]{16,}$/, rule: "16 or more letters, digits and -_.~" };

const rootKeys: Readonly<Record<RootKey, typeof password>> = {
  store: { bytes: 6, pattern: /^[\w-]{1,64}$/, rule: "1 to 64 letters, digits and -_" },
  secret: { bytes: 32, pattern: /^.{32,}$/s, rule: "32 or more characters" },
  "nats-password": password,
  "redis-password": password,
};

export function textIn(secret: Secret | undefined, key: string): string {
  return Buffer.from(secret?.data?.[key] ?? "", "base64").toString();
}

function dataOf(entries: readonly (readonly [string, string])[]): Record<string, string> {
  return Object.fromEntries(entries.map(([key, text]) => [key, Buffer.from(text).toString("base64")]));
}

async function rootSecret(kube: KubeClient, { namespace, labels, root }: SetupConfig): Promise<Secret> {
  const { name, isGiven } = root;
  const found = await kube.get(kinds.secret, { namespace, name });
  if (found) return found;
  if (isGiven)
    throw badUsage(`secrets.existingSecret names "${name}", and the namespace ${namespace} has no such Secret`);
  log.info(`making the Secret ${name}`);
  const data = dataOf(Object.entries(rootKeys).map(([key, { bytes }]) => [key, randomBytes(bytes).toString("hex")]));
  // Applied, since only that can be allowed for one name. Immutable, so that the loser of a race fails.
  const secret = { metadata: { namespace, name, labels }, immutable: true, data };
  return kube.apply(kinds.secret, secret);
}

export async function ensureSecrets(kube: KubeClient, config: SetupConfig): Promise<void> {
  const { namespace, labels, root } = config;
  const found = await rootSecret(kube, config);
  for (const key of root.keys) {
    const { pattern, rule } = rootKeys[key];
    if (!pattern.test(textIn(found, key)))
      throw badUsage(`the Secret ${root.name} needs the key "${key}", with ${rule}`);
  }
  const secret = textIn(found, "secret");
  const { sign } = tokensFrom(secret);
  const data = dataOf([
    ["operator", await sign({ use: "operator" })],
    ["storage-key", storageKeyOf(secret)],
    ...(await Promise.all(standingRoles.map(async (role) => [role, await sign({ use: "service", role })] as const))),
  ]);
  await kube.apply(kinds.secret, { metadata: { namespace, name: config.tokens, labels }, data });
}

function lackOf(secret: Secret | undefined, names: readonly string[]): string | undefined {
  if (["tls.crt", "tls.key", "ca.crt"].some((key) => !textIn(secret, key))) return "tls.crt, tls.key and ca.crt";
  const certificate = new X509Certificate(textIn(secret, "tls.crt"));
  const missing = names.filter(
    (name) =>
      !(isIP(name) ? certificate.checkIP(name) : certificate.subjectAltName?.split(", ").includes(`DNS:${name}`)),
  );
  if (missing.length > 0) return `a certificate for ${missing.join(", ")}`;
  return Date.parse(certificate.validTo) < Date.now() ? "a certificate that has not expired" : undefined;
}

export async function ensureCertificates(kube: KubeClient, { namespace, labels, tls }: SetupConfig): Promise<void> {
  const { secrets = [], isGiven } = tls ?? {};
  const found = await Promise.all(secrets.map(({ name }) => kube.get(kinds.secret, { namespace, name })));
  const lacks = secrets.flatMap(({ name, names }, at) => {
    const lack = lackOf(found[at], names);
    return lack ? `the Secret ${name} needs ${lack}` : [];
  });
  if (isGiven && lacks[0]) throw badUsage(lacks[0]);
  const authorities = [...new Set(found.map((secret) => textIn(secret, "ca.crt")))];
  if (isGiven || (lacks.length === 0 && authorities.length <= 1)) return;
  log.info("making certificates");
  const made = await newCertificates(secrets.map(({ names }) => names));
  for (const [at, { name }] of secrets.entries()) {
    // Running pods get the new files one by one, and meanwhile still show the old certificate.
    const own = present(made[at]);
    const data = dataOf(Object.entries({ ...own, "ca.crt": own["ca.crt"] + (authorities[0] ?? "") }));
    await kube.apply(kinds.secret, { metadata: { namespace, name, labels }, type: "kubernetes.io/tls", data });
  }
}
