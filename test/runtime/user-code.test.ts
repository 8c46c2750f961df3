// User code through the real command: modules with packages, large inputs, and code that misbehaves.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { start } from "#lib/volume/testing/processes.ts";

const program = join(import.meta.dirname, "../../bin/orrery");

function setUp(files = {}) {
  const [root, scratch] = [temporaryFolder(files), temporaryFolder()];
  const env = { TMPDIR: scratch, ORRERY_TOKEN: "hidden" };
  return { root, scratch, orrery: (...args) => start(process.execPath, [program, ...args], { cwd: root, env }).ended };
}

test("a module is bundled with its npm imports, and a throw in one is placed in the user's own file", async () => {
  const { orrery } = setUp({
    "code/node_modules/halver/index.js": "exports.half = (n) => { if (n % 2) throw new Error('odd'); return n / 2; };",
    "code/inner.ts": 'import { half } from "halver";\n\nexport const quarter = (n: number) => half(half(n));\n',
    "code/m.ts": `import type { int } from "orrery";\nimport { quarter } from "./inner.ts";
      export function f(n: int): int { console.log("given", n, process.env.ORRERY_TOKEN); return quarter(n); }`,
    "code/q.sql": "REFERENCE MODULE './m.ts'; SELECT f(8); SELECT f(6)",
  });
  const { status, stdout, stderr } = await orrery("run", "code/q.sql", "--format", "csv");
  expect([status, stdout]).toEqual([1, "f\n2\n"]);
  expect(stderr).toContain("given 8 undefined\n");
  expect(stderr).toContain(
    "code/inner.ts:3:39: error USER_CODE_THREW: f threw Error: odd, for n = 6\n 3 | export const",
  );

  await orrery("package", "code/m.ts", "-o", "m.js");
  const stored = await orrery("sql", "--format", "csv", "-c", "REFERENCE MODULE '/m.js'; SELECT f(12)");
  expect(stored.stdout).toBe("f\n3\n");
});

test.each([
  ["a busy loop", "for (;;);", /^s\.usql:4:\d+: error USER_CODE_STOPPED: user code ran for 1 s without/m],
  [
    "a leak",
    "for (const all = []; ; ) all.push(new Array(1e5).fill(n));",
    /USER_CODE_STOPPED: user code ran out of memory/,
  ],
  ["a leak of buffers", "for (const all = []; ; ) all.push(Buffer.alloc(1e6, 1));", /user code ran out of memory/],
  ["an exit", "process.exit(0);", /^s\.usql:4:\d+: error USER_CODE_STOPPED: user code called process.exit\(0\)/m],
])("%s ends the job with its cause, and leaves nothing", async (name, body, message) => {
  const script = `#TS
    export const timeoutSeconds = ${name === "a busy loop" ? 1 : 60};
    export function f(n: number): number {
      ${body}
    }
    #ENDTS
    OUTPUT (SELECT f(x) AS y FROM (VALUES (1)) AS t(x)) TO "/out.csv" USING Outputters.Csv();`;
  const { orrery, root, scratch } = setUp({ "s.usql": script });
  const { status, stderr } = await orrery("run", "s.usql", "--memory", "200MB");
  expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect([existsSync(join(root, "out.csv")), readdirSync(scratch)]).toEqual([false, []]);
});

test("a group may be larger than the memory, and every kind of string crosses both ways", async () => {
  const script = `#TS
    const text = (i: number) => ["", "short", "é😀\\0", "x".repeat(13)][i % 4].repeat(i % 1000 === 1 ? 20_000 : 1 + (i % 90)) + (i % 3 ? "" : i);
    export const made = (i: number): string | null => (i % 7 ? text(i) : null);
    export function* Check(rows: Iterable<{ i: number; s: string | null }>) {
      let [next, wrong, length] = [0, 0, 0];
      for (const { i, s } of rows) {
        wrong += Number(i !== next++ || s !== made(i));
        length += s?.length ?? 0;
      }
      yield { rows: next, wrong, large: length > 200e6 };
    }
    #ENDTS
    @s = SELECT i, made(i) AS s FROM (VALUES (1)) AS t(x) CROSS APPLY EXPLODE(Enumerable.Range(0, 700000)) AS e(i);
    @c = REDUCE @s PRESORT i ALL PRODUCE rows int, wrong int, large bool USING new Check();
    OUTPUT @c TO "/out.csv" USING Outputters.Csv();`;
  const { orrery, root } = setUp({ "s.usql": script });
  expect((await orrery("run", "s.usql", "--memory", "200MB")).stderr).toBe("wrote /out.csv\n");
  expect(readFileSync(join(root, "out.csv"), "utf8")).toBe("700000,0,True\r\n");
});
