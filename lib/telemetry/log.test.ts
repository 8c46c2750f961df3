import { expect, test, vi } from "vitest";
import { jobNamedBy } from "./job.ts";
import { log } from "./log.ts";

function written(work) {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  work();
  const [[line]] = write.mock.calls;
  write.mockRestore();
  return line;
}

test("an error is logged without its request and without the query that it quotes", () => {
  const err = Object.assign(new Error("Binder Error: no such column\nLINE 1: SELECT 'hidden'\n    at hidden"), {
    code: "E1",
    headers: { authorization: "Bearer hidden" },
  });
  const line = written(() => log.error({ job: "j", err, token: "hidden", request: { script: "hidden" } }));
  expect(line).not.toContain("hidden");
  expect(JSON.parse(line)).toMatchObject({
    level: "error",
    job: "j",
    msg: "Binder Error: no such column",
    err: { code: "E1", stack: expect.stringMatching(/^at .*log\.test\.ts/) },
  });
});

test("a token puts nothing in the log but a job's id", () => {
  const tokenOf = (job) => `Bearer e30.${Buffer.from(JSON.stringify({ job })).toString("base64url")}.c2ln`;
  const id = crypto.randomUUID();
  const tokens = [tokenOf(id), tokenOf("any text"), tokenOf(undefined), "a.b.c", "", undefined];
  expect(tokens.map(jobNamedBy)).toEqual([id, ...Array(5).fill(undefined)]);
});
