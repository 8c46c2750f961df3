import { expect, test } from "vitest";
import { isPodUrl } from "./pod-url.ts";

test("a crew's member can only give a routable address with the pods' port", () => {
  const accepted = ["http://10.1.2.3:7070", "http://[fd00::5]:7070"];
  const hosts = ["redis", "127.0.0.1", "2130706433", "169.254.0.9", "[::1]", "[::ffff:127.0.0.1]", "[fe80::1]", "a b"];
  const refused = ["http://10.1.2.3:6379", "http://10.1.2.3", ...hosts.map((host) => `http://${host}:7070`)];
  expect([...accepted, ...refused].filter((url) => isPodUrl(url, 7070))).toEqual(accepted);
});
