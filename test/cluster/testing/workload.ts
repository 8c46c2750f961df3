// Appends, uploads and jobs that run at once, and know what they must find afterwards.
import { createHash, randomBytes } from "node:crypto";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { eventually } from "./cluster.ts";

const rowCount = 30_000;
const rows = Array.from({ length: rowCount }, (_, id) => ({ id, shop: (id * 7) % 101, amount: (id * 31) % 1000 }));
const totals = Array.from({ length: 101 }, (_, shop) =>
  rows.reduce((sum, row) => sum + (row.shop === shop ? row.amount : 0), 0),
);
const digestOf = (bytes) => createHash("sha1").update(bytes).digest("hex");

const script = (path) => `
  @sales = EXTRACT id int, shop int, amount long FROM "/sales.csv" USING Extractors.Csv();
  @totals = SELECT a.shop, SUM(b.amount) AS total FROM @sales AS a JOIN @sales AS b ON a.id == b.id GROUP BY a.shop;
  OUTPUT @totals TO "${path}" ORDER BY shop USING Outputters.Csv();`;

export async function startWorkload(client) {
  const { files, jobs } = client;
  const read = async (path) => (await files.read(path)).bytes;
  await files.write("/sales.csv", [Buffer.from(rows.map((row) => `${Object.values(row)}\n`).join(""))]);
  await client.query("CREATE TABLE tally (round INT, id INT)");
  const seen = { appended: new Map(), fixed: "", uploads: new Map(), outputs: [], inserts: 0 };
  const done = {};
  let failure: unknown;
  let stopped = false;

  const runJob = async (job) => {
    const ended = await jobs.wait((await jobs.submit({ ...job, partitions: 3 })).id);
    expect(ended.error, JSON.stringify((await jobs.logs(ended.id)).events)).toBeUndefined();
  };
  const checkOutput = async (path) =>
    expect(await text(await read(path))).toBe(totals.map((total, shop) => `${shop},${total}\r\n`).join(""));
  const checkUpload = async (path) =>
    expect(digestOf(await buffer(await read(path))), path).toBe(seen.uploads.get(path));
  const appender = (name) => async (round) => {
    const line = `${name} ${round} ${"x".repeat(round % 200)}\n`;
    seen.appended.set((await files.append("/log", [Buffer.from(line)], { key: `${name}${round}` })).offset, line);
  };
  const steps = {
    first: appender("first"),
    second: appender("second"),
    async fixed(round) {
      await files.append("/fixed", [Buffer.from(`${round},`)], { offset: seen.fixed.length });
      seen.fixed += `${round},`;
      expect(await text(await read("/fixed"))).toBe(seen.fixed);
    },
    async upload(round) {
      // Now and then more than one batch.
      const [path, bytes] = [`/upload-${round % 3}`, randomBytes(round % 8 === 7 ? 9_000_000 : 300_000)];
      await files.write(path, [bytes], { overwrite: true });
      seen.uploads.set(path, digestOf(bytes));
      await checkUpload(path);
      await files.purge("/");
      await sleep(700);
    },
    async output(round) {
      const path = `/out/totals-${round % 20}.csv`;
      await runJob({ language: "scope", script: script(path) });
      await checkOutput(path);
      seen.outputs[round % 20] = path;
      await sleep(400);
    },
    async insert(round) {
      await runJob({ script: `INSERT INTO tally VALUES (${round}, 1); INSERT INTO tally VALUES (${round}, 2)` });
      seen.inserts++;
      expect((await client.query("SELECT count(*), count(DISTINCT round) FROM tally")).rows).toEqual([
        [`${2 * seen.inserts}`, `${seen.inserts}`],
      ]);
      await sleep(700);
    },
  };
  const loops = Object.entries(steps).map(async ([name, step]) => {
    for (done[name] = 0; !stopped && !failure; done[name]++) {
      await Promise.all([step(done[name]), sleep(150)]).catch((error) => {
        failure ??= Object.assign(error, { message: `${name}: ${error.message}` });
      });
    }
  });

  return {
    done,
    /** Resolves once each kind of work has finished another round. */
    async progress() {
      const before = { ...done };
      const stalled = () => (failure ? [] : Object.keys(steps).filter((name) => done[name] === before[name]));
      await eventually(() => expect(stalled()).toEqual([]), 120_000);
      if (failure) throw failure;
    },
    stop() {
      stopped = true;
      return Promise.all(loops);
    },
    async verify() {
      if (failure) throw failure;
      let log = "";
      for (const [offset, line] of [...seen.appended].sort(([a], [b]) => a - b)) {
        expect(offset).toBe(log.length);
        log += line;
      }
      expect(seen.appended.size).toBe(done.first + done.second);
      expect(await text(await read("/log"))).toBe(log);
      expect(await text(await read("/fixed"))).toBe(seen.fixed);
      for (const path of seen.uploads.keys()) await checkUpload(path);
      for (const path of seen.outputs) await checkOutput(path);
    },
  };
}
