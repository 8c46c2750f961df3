import { BlockList, isIP } from "node:net";

const ownOrLinkLocal = new BlockList();
for (const [network, bits] of [
  ["0.0.0.0", 8],
  ["127.0.0.0", 8],
  ["169.254.0.0", 16],
] as const)
  ownOrLinkLocal.addSubnet(network, bits);
for (const [network, bits] of [
  ["::", 127],
  ["fe80::", 10],
] as const)
  ownOrLinkLocal.addSubnet(network, bits, "ipv6");

/** User code can speak for its pod, and must not make the frontend call what it cannot reach itself. */
export function isPodUrl(url: string, port: number): boolean {
  if (!URL.canParse(url)) return false;
  const parsed = new URL(url);
  const address = parsed.hostname.replace(/^\[|\]$/g, "");
  const family = isIP(address);
  return family > 0 && Number(parsed.port) === port && !ownOrLinkLocal.check(address, family === 6 ? "ipv6" : "ipv4");
}
