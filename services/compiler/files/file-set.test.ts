import { beforeAll, expect, test } from "vitest";
import { field, useFolder } from "#lib/formats/testing/folder.ts";
import { types } from "#lib/types/data-type.ts";
import { matchFileSet, matchLocation, outputTarget } from "./file-set.ts";

const folder = useFolder();
const declared = [
  field("line", types.text),
  field("day", types.timestamp),
  field("host", types.text),
  field("n", types.int8),
];

beforeAll(async () => {
  const paths = `/logs/2024/03/01/web-1.csv /logs/2024/03/02/web-02.csv /logs/2024/03/02/.web-3.csv /logs/old/notes.txt
    /logs/_tmp/a.csv /logs/_SUCCESS /in/f[1].csv /in/f1.csv /in/f2.csv /bad/20240230.csv /bad/x-300.csv
    /twice/2024/2024_3.csv /twice/2024/2023_3.csv /long/${"a".repeat(200)}`;
  for (const path of [...paths.split(/\s+/), "/in/my file.csv"]) await folder.put(path, "x\n");
});

async function match(patterns, sparse = false) {
  const { files } = await matchFileSet(folder.volume, [patterns].flat(), declared, { sparse });
  return files.map(({ path, virtualValues }) => [path, ...virtualValues].join(" "));
}

const locate = async (location) => (await matchLocation(folder.volume, location)).map(({ path }) => path);

test("a pattern fills virtual columns", async () => {
  const pattern = "logs/{day:yyyy}/{day:MM}/{day:dd}/{host}-{n}.csv";
  expect(await match(pattern)).toEqual([
    "/logs/2024/03/01/web-1.csv 2024-03-01 00:00:00 web 1",
    "/logs/2024/03/02/web-02.csv 2024-03-02 00:00:00 web 2",
  ]);
  const { fields, virtualFields } = await matchFileSet(folder.volume, [pattern], declared, { sparse: false });
  expect([fields, virtualFields]).toEqual([declared.slice(0, 1), declared.slice(1)]);
});

test("repeated parts must agree", async () => {
  expect(await match("/twice/{day:yyyy}/{day:yyyy}_{day:M}.csv")).toEqual([
    "/twice/2024/2024_3.csv 2024-03-01 00:00:00",
  ]);
});

test("several paths give each file once, in order", async () => {
  expect(await match(["/in/my%20file.csv", "/in/f{*}.csv", "in/f[1].csv"])).toEqual([
    "/in/f1.csv",
    "/in/f2.csv",
    "/in/f[1].csv",
    "/in/my file.csv",
  ]);
});

test("a sparse set may be empty, and many wildcards fail quickly", async () => {
  expect(await match(["/none/{*}", "/in/none.csv", `/long/${"{*}a".repeat(30)}b`], true)).toEqual([]);
});

test.each([
  ["/in/f1.cvs", 'FILE_NOT_FOUND there is no file /in/f1.cvs | did you mean "/in/f1.csv"?'],
  ["/lgos/{*}/{*}.txt", 'NO_FILES_MATCH no file matches /lgos/{*}/{*}.txt | did you mean "/logs/{*}/{*}.txt"?'],
  ["/in/{*}.tsv", "| /in holds f1.csv, f2.csv"],
  ["/in/", 'write "/in/{*}"'],
  ["/in/*.csv", "the wildcard is written {*}"],
  ["/in/{hots}.csv", 'did you mean "host"?'],
  ["/in/{day:yyyyMMdd}.csv", "give each part its own braces"],
  ["/in/{host:yyyy}.csv", "to be a DateTime"],
  ["/in/{host.csv", "braces must hold"],
  ["/bad/{day:yyyy}{day:MM}{day:dd}.csv", '/bad/20240230.csv: "2024 02 30" in the path is not a valid DateTime'],
  ["/bad/x-{n}.csv", '"300" in the path is not a valid sbyte'],
  [["/in/{host}.csv", "/in/f1.csv"], 'the other paths fill the column "host"'],
  ["adl://lake/in.csv", "NOT_SUPPORTED"],
  ["../in.csv", "outside the root"],
])("%s is refused", async (pattern, message) => {
  expect(await folder.failure(match(pattern))).toContain(message);
});

test("a location is a file, a folder or a glob", async () => {
  expect(await locate("in/f[1].csv")).toEqual(["/in/f[1].csv"]);
  expect(await locate("in/f[!2].cs?")).toEqual(["/in/f1.csv"]);
  const logs = ["/logs/2024/03/01/web-1.csv", "/logs/2024/03/02/web-02.csv"];
  expect(await locate("/logs")).toEqual([...logs, "/logs/old/notes.txt"]);
  expect(await locate("/logs/**/*.csv")).toEqual(logs);
  expect(await locate("/logs/2*")).toEqual(logs);
  expect(await folder.failure(locate("/in/*.parquet"))).toContain("NO_FILES_MATCH");
  expect(await folder.failure(locate("/log"))).toContain('did you mean "/logs"?');
});

test("an output is a file or a set with one wildcard", () => {
  expect(outputTarget("out/my%20a.csv")).toEqual({ kind: "file", path: "/out/my a.csv" });
  expect(outputTarget("/out/p{*}.csv")).toEqual({ kind: "file-set", pattern: "/out/p{*}.csv" });
  expect(outputTarget("/out/{host}.csv")).toEqual({ kind: "split", pattern: "/out/{host}.csv" });
  expect(() => outputTarget("/{*}/a.csv")).toThrow("one {*}, in its file name");
  expect(() => outputTarget("/out/")).toThrow("needs a file name");
});
