// What an erasure leaves in a plain folder.
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "#test/testing/disk-scan.ts";
import { query } from "#test/testing/engine.ts";
import { digests, fillWithCopies, ofOthers, place, secrets, subjects, targets } from "#test/testing/erasure.ts";

test("no file holds a row of the subjects afterwards, and all other rows are as they were", async () => {
  const { root, engine, site, erase, session } = await place("CREATE TABLE aside (n int)");
  await fillWithCopies(engine, site.files);
  const [reader, writer, bystander] = [session(), session(), session()];
  await reader("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await writer("BEGIN; INSERT INTO bucketed SELECT * FROM keyed");
  await bystander("BEGIN; INSERT INTO aside VALUES (1)");
  const others = await digests(engine, ofOthers);
  const untouched = async () => [
    (await engine.catalog()).tables.get("big").files.find(({ rows }) => rows === 2),
    await site.files.stat("/out/untouched.ss"),
  ];
  const kept = await untouched();

  const before = await filesHolding(root, secrets);
  for (const part of ["tables/", "decoded/", "trash/", "history/", "index.jsonl", "out/hashed.ss", "out/ranged.ss"])
    expect(before.join()).toContain(part);
  expect(await filesHolding(root, [subjects[0]])).toContain(
    (await engine.catalog()).tables.get("big").segments[0].path.slice(1),
  );

  const record = await erase("email", [...subjects, "nobody@x.test"], targets);
  expect(await filesHolding(root, [...secrets, subjects[0], "nobody@"])).toEqual([]);
  expect(await digests(engine, "true")).toEqual(others);
  expect(await untouched()).toEqual(kept);
  expect(record.purged).toEqual({ trash: 5, jobRecords: expect.any(Number), transactions: 2 });
  expect(JSON.stringify(record)).not.toContain("x.test");
  expect(record.targets.map(({ name, rows }) => `${name} ${rows}`).join()).toBe(
    "big 2,keyed 2,bucketed 2,by_person 1,divided 2,/out/hashed.ss 2,/out/ranged.ss 2,/out/untouched.ss 0,/out/uploaded.ss 2," +
      "notes undefined,z_first undefined,a_second undefined,gone undefined",
  );

  // What stays of the key that the catalog knew is what the record names.
  expect((await filesHolding(root, [subjects[1]])).filter((path) => !/^\.orrery\/log\//.test(path))).toEqual([]);
  expect(record.notReached).toContainEqual({
    what: expect.stringContaining("catalog's log"),
    names: ["bucketed", "by_person"],
  });
  expect(JSON.stringify([...(await engine.catalog()).tables.values()])).not.toContain(subjects[1]);

  const { jobs } = await (await engine.history()).search({ search: "keyed secret" });
  expect(jobs.map(({ excerpt }) => excerpt)).toContain("UPDATE keyed SET secret = secret || '!'");
  for (const run of [reader, writer])
    await expect(run("COMMIT")).rejects.toMatchObject({ code: "TRANSACTION_EXPIRED" });
  await bystander("COMMIT");
  const plan = await query(engine, "EXPLAIN SELECT * FROM '/out/hashed.ss' WHERE email = 'a'");
  expect(plan.join()).toContain("of 2 partitions");
});

test("a skewed subject is not named in the record of a job", async () => {
  const { root, engine, erase } = await place(
    "CREATE TABLE visits AS SELECT CASE WHEN n % 10 > 0 THEN 'hea' || 'vy@' || length(n::text) / 9 ELSE n::text END AS who, n FROM generate_series(1, 30000) n",
  );
  const spread = {
    parse: engine.parse.bind(engine),
    run: (job, options) => engine.run(job, { ...options, layout: { partitions: 4 } }),
  };
  const crowd = Array.from({ length: 60_000 }, (_, n) => `stranger-${n}`);
  const record = await erase("who", ["heavy@0", ...crowd], { tables: ["visits"], isDryRun: true }, { engine: spread });
  expect(record.targets).toMatchObject([{ rows: 27_000, subjects: 1 }]);
  expect(await filesHolding(join(root, ".orrery/history"), ["heavy@0", "stranger-"])).toEqual([]);
});
