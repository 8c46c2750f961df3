import { expect, test } from "vitest";
import { machine } from "../state/testing/machine.ts";
import { chooseSites } from "./placement.ts";
import { planBalance, planRepairs } from "./plan-copies.ts";

/** Such as "ax by1": the node a in the zone x, and b in y on the host 1. */
const sites = (text, freeBytes = 1e12) =>
  text.split(" ").map(([name, zone = name, host = name]) => ({ name, zone, host, usedBytes: 0, freeBytes }));
const conditions = (live, lost = "") => ({ live: sites(live), lost: new Set(lost), copies: 3, now: Date.now() });
const shown = (moves) =>
  moves.map(({ extent, from, to }) => `${Object.keys(extent.replicas).join("")} -${from ?? ""} +${to ?? ""}`);

function holding(...holders) {
  const { state, put, run } = machine();
  for (const [index, nodes] of holders.entries()) put(`/${index}`, { nodes: [...nodes], length: 1e8 });
  return { state, run };
}

test("replicas go to different zones while there are any", () => {
  for (let round = 0; round < 50; round++) {
    const zonesOf = (text) =>
      chooseSites(sites(text), 3)
        .map(({ zone }) => zone)
        .sort()
        .join("");
    expect([zonesOf("ax bx cx dy ez"), new Set(zonesOf("ax bx cx dy")).size]).toEqual(["xyz", 2]);
  }
});

test("an affinity keeps its other nodes when one leaves", () => {
  const homes = (all) => chooseSites(all, 3, { affinity: "group" }).map(({ name }) => name);
  const all = sites("a b c d e f");
  const [first, ...rest] = homes(all);
  expect(homes(all.filter(({ name }) => name !== first)).slice(0, 2)).toEqual(rest);
});

test("the extent with the fewest copies is repaired first, into a new zone", () => {
  const { state } = holding("abc", "abd", "ade");
  const moves = shown(planRepairs(state, conditions("ax by cz fx", "de"), 10));
  expect(moves).toEqual([expect.stringMatching(/^ade -d \+[bc]$/), "abd -d +c"]);
});

test("a node that has only just fallen silent is waited for, and one that drains is emptied", () => {
  const { state, run } = holding("abc");
  expect(planRepairs(state, conditions("a b d"), 10)).toEqual([]);
  run("drain", { node: "a", draining: true });
  expect(shown(planRepairs(state, conditions("a b c d"), 10))).toEqual(["abc -a +d"]);
});

test("an empty node gets its share, but never at the cost of a zone", () => {
  const { state } = holding(...Array(40).fill("abc"));
  expect(planBalance(state, conditions("a b c d"), 100).length).toBeGreaterThan(24);
  expect(new Set(shown(planBalance(state, conditions("ax by cz dx"), 100)))).toEqual(new Set(["abc -a +d"]));
  expect(planBalance(holding("abc", "abd", "acd", "bcd").state, conditions("a b c d"), 100)).toEqual([]);
});

test("within a zone replicas go to different hosts, and on one host to different nodes", () => {
  const chosen = (text, field) =>
    chooseSites(sites(text), 3)
      .map((site) => site[field])
      .sort()
      .join("");
  for (let round = 0; round < 50; round++) {
    expect(chosen("ax1 bx1 cx1 dx2 ex3", "host")).toBe("123");
    expect(chosen("ax1 bx1 cy2 dy2 ex3", "host")).toBe("123");
    expect(chosen("ax1 bx1 cx1", "name")).toBe("abc");
  }
});

test("repair and balance part replicas that share a host, and rest where nothing is gained", () => {
  const { state } = holding("abc");
  expect(shown(planRepairs(state, conditions("ax1 bx2 dx1 ex2 fx3", "c"), 10))).toEqual(["abc -c +f"]);
  expect(shown(planBalance(state, conditions("ax1 bx1 cx2 dx3"), 10))).toEqual(["abc -a +d"]);
  expect(planBalance(state, conditions("ax1 bx1 cx1 dx1"), 10)).toEqual([]);
});
