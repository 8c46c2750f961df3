// The NetworkPolicy rules that let a virtual cluster's pods reach its connections' hosts. A policy knows no names.
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { addressOf, type Connection } from "#lib/connectors/connection.ts";
import { type Reach, reachOf } from "#lib/connectors/hosts.ts";

export type Resolve = (host: string) => Promise<string[]>;

const notPublic = ["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"];
const metadataServices = ["169.254.169.254", "169.254.170.2", "169.254.170.23"];

const resolveByDns: Resolve = (host) =>
  lookup(host, { all: true }).then(
    (found) => found.map(({ address }) => address),
    () => [],
  );

const only = (address: string): object => ({ ipBlock: { cidr: `${address}/${isIP(address) === 6 ? 128 : 32}` } });

async function ruleFor({ host, port }: Reach, resolve: Resolve): Promise<object[]> {
  const namespace = /^[^.]+(?:\.[^.]+)?\.([^.]+)\.svc(?:\.|$)/.exec(host)?.[1];
  // A policy sees a Service's pods and their ports, not its own address.
  if (namespace)
    return [{ to: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } } }] }];
  const ports = port === undefined ? {} : { ports: [{ port }] };
  if (host.includes("/"))
    return [
      { to: [{ ipBlock: { cidr: host, ...(host === "0.0.0.0/0" && { except: ["169.254.0.0/16"] }) } }], ...ports },
    ];
  // Its addresses change from one minute to the next.
  if (/(?:^|\.)s3[.-].*amazonaws\.com(?:\.cn)?$/.test(host))
    return [{ to: [{ ipBlock: { cidr: "0.0.0.0/0", except: notPublic } }], ...ports }];
  const addresses = isIP(host) ? [host] : host.startsWith("*.") ? [] : (await resolve(host)).sort();
  // A rule without peers would allow every host.
  return addresses.length > 0 ? [{ to: addresses.map(only), ...ports }] : [];
}

export async function egressTo(urls: readonly string[], resolve = resolveByDns): Promise<object[]> {
  return (await Promise.all(urls.map((url) => ruleFor(addressOf(new URL(url)), resolve)))).flat();
}

export async function egressFor(connections: readonly Connection[], resolve = resolveByDns): Promise<object[]> {
  const rules = (await Promise.all(connections.flatMap(reachOf).map((each) => ruleFor(each, resolve)))).flat();
  if (connections.some((each) => each.instanceCredentials))
    rules.push({ to: metadataServices.map(only), ports: [{ port: 80 }] });
  return rules;
}
