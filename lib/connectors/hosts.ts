// The hosts that a connection may reach.
import { BlockList, isIP } from "node:net";
import { addressOf, type Connection, serversOf } from "./connection.ts";

/** `host` is a name, `*.DOMAIN`, an address or a CIDR. Without a port, all are allowed. */
export interface Reach {
  readonly host: string;
  readonly port: number | undefined;
}

export function reachOf(connection: Connection): Reach[] {
  const further = (connection.hosts ?? []).map((entry): Reach => {
    const [, host = "", port] = /^(.*?)(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
    return { host: host.replace(/^\[|\]$/g, ""), port: port === undefined ? undefined : Number(port) };
  });
  return [...serversOf(connection).map(addressOf), ...further];
}

function covers(pattern: string, host: string): boolean {
  const [network = "", bits] = pattern.split("/");
  if (bits === undefined) return pattern.startsWith("*.") ? host.endsWith(pattern.slice(1)) : pattern === host;
  if (isIP(host) === 0 || isIP(host) !== isIP(network)) return false;
  const [list, family] = [new BlockList(), isIP(host) === 6 ? "ipv6" : "ipv4"] as const;
  list.addSubnet(network, Number(bits), family);
  // A cloud's metadata service is never meant by a network.
  return list.check(host, family) && !host.startsWith("169.254.");
}

export function mayReach(connection: Connection, url: URL): boolean {
  const wanted = addressOf(url);
  return reachOf(connection).some(({ host, port = wanted.port }) => port === wanted.port && covers(host, wanted.host));
}
