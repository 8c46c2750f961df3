import { expect, test } from "vitest";
import { crewRoles, lingerMs, planCrew } from "./plan.ts";

const [graceMs, now] = [60_000, 1_000_000];
const roleOf = (name) => ({ m: "job-manager", c: "compiler", v: "vertex" })[name[0]];

/** A pod's role is the first letter of its name. */
function planned(pods, needs = {}) {
  const all = Object.entries(pods).map(([name, pod]) => ({
    ...{ name, role: roleOf(name), isUp: true, isOutdated: false, isBusy: false, isHolding: false, isAvoided: false },
    ...pod,
  }));
  return planCrew({ roles: crewRoles, least: 1, most: 0, isIdle: false, ...needs, pods: all }, graceMs, now);
}

const whole = { m: {}, c: {}, v0: {} };
const spare = (ms, pod = {}) => ({ surplusSince: now - ms, ...pod });

test("a crew gets what it lacks, the first of each role before the rest", () => {
  expect(planned({}, { least: 3 })).toMatchObject({ essential: crewRoles, moreVertices: 2 });
  expect(planned({ c: {}, v0: {}, v1: {} }, { least: 3 })).toMatchObject({
    essential: ["job-manager"],
    moreVertices: 1,
  });
  expect(planned(whole)).toEqual({ essential: [], moreVertices: 0, remove: [], surplus: [], retiring: [] });
});

test("all pods go with their job", () => {
  expect(planned(whole, { roles: [] })).toMatchObject({ essential: [], moreVertices: 0, remove: ["m", "c", "v0"] });
});

test("the pods that lose their tokens are the idle ones", () => {
  const pods = { m: {}, c: {}, v0: {}, v1: { isBusy: true }, v2: { isUp: false }, v3: { isHolding: true } };
  expect(planned(pods, { least: 2 })).toMatchObject({ surplus: ["v0", "v2"], retiring: [], remove: [] });
});

test.each([
  ["has only just lost its token", spare(lingerMs - 1), [], []],
  ["may still be given an attempt", spare(lingerMs), ["v1"], []],
  ["is idle, and its job manager avoids it", spare(lingerMs, { isAvoided: true }), ["v1"], ["v1"]],
  ["never started", spare(lingerMs, { isUp: false }), ["v1"], ["v1"]],
  ["holds shuffle files", spare(lingerMs, { isAvoided: true, isHolding: true }), ["v1"], []],
  ["has held them past the deadline", spare(lingerMs + graceMs, { isHolding: true }), ["v1"], ["v1"]],
  ["runs an attempt", spare(lingerMs + graceMs, { isAvoided: true, isBusy: true }), ["v1"], []],
])("a surplus pod that %s", (_, v1, retiring, remove) => {
  expect(planned({ ...whole, v1 })).toMatchObject({ surplus: ["v1"], retiring, remove });
});

test("a pool keeps pods that it does not need, up to a number", () => {
  const pool = { roles: ["job-manager", "vertex"], least: 0, most: 2 };
  expect(planned({ m: {}, v0: {}, v1: {}, v2: {} }, pool)).toMatchObject({ essential: [], surplus: ["v2"] });
});

test("outdated pods finish their work, unless none of them ever started", () => {
  const old = { m: { isOutdated: true }, c: { isOutdated: true }, v0: { isOutdated: true, isUp: false } };
  expect(planned(old)).toMatchObject({ essential: [], remove: [] });
  expect(planned(old, { isIdle: true })).toMatchObject({ essential: crewRoles, remove: ["m", "c", "v0"] });
  expect(planned({ v0: old.v0 })).toMatchObject({ essential: crewRoles, remove: ["v0"] });
});
