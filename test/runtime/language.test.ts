import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { createMessageConnection } from "vscode-languageserver/node";
import { temporaryFolder, writeFiles } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

async function shop() {
  const root = temporaryFolder();
  writeFiles(root, {
    "rides.csv": "rider,Km Run\nann,1.5\n",
    "twice.ts": "export const twice = (text: string): string => text + text;",
  });
  const engine = await openEngine(root);
  await query(
    engine,
    'CREATE TABLE orders (id INT, "order" TEXT); CREATE SCHEMA hr; CREATE VIEW hr.staff AS SELECT 1.5 AS pay',
  );
  /** The bar is the cursor. */
  const ask = (language: string, wants: string, marked: string) =>
    engine.assist({
      name: "script",
      language,
      wants,
      script: marked.replace("|", ""),
      offset: Math.max(0, marked.indexOf("|")),
    });
  return { root, ask };
}

const rides = '@rides = EXTRACT rider string, km double FROM "/rides.csv" USING Extractors.Csv();';

describe("the language service", () => {
  test("offers what fits the place", async () => {
    const { ask } = await shop();
    for (const [language, marked, kind, expected] of [
      ["sql", "SELECT * FROM |", "table", "orders hr.staff"],
      ["sql", "SELECT * FROM hr.st|", "table", "staff"],
      ["sql", "SELECT | FROM orders, hr.staff", "column", 'id "order" pay'],
      ["sql", "SELECT r.| FROM orders o JOIN 'rides.csv' AS r", "column", 'rider "Km Run"'],
      ["sql", "WITH big AS (SELECT id AS n FROM orders) SELECT * FROM big WHERE |", "column", "n"],
      ["sql", "SELECT (SELECT | FROM hr.staff) FROM (SELECT id + 1 AS next FROM orders) o", "column", "pay next"],
      ["sql", "CREATE TABLE soon (x INT); UPDATE soon SET |; SELECT * FROM orders", "column", "x"],
      ["sql", "CREATE TABLE orders (x INT); SELECT | FROM orders", "column", 'id "order"'],
      ["sql", "SELECT * FROM orders -- of |", "column", ""],
      ["sql", "SELECT 'it|' FROM orders", "column", ""],
      ["scope", `${rides} @far = SELECT | FROM @rides;`, "column", "rider km"],
      ["scope", `${rides} OUTPUT @r|`, "table", "@rides orders hr.staff"],
      ["scope", "DECLARE @least int = 2; @a = SELECT @|", "variable", "@least"],
      ["scope", '@a = EXTRACT n int FROM "/a" USING Extractors.|', "function", "Csv Tsv Text Parquet"],
    ]) {
      const { suggestions } = (await ask(language, "completions", marked)).completions;
      expect([marked, suggestions.flatMap((each) => (each.kind === kind ? each.text : [])).join(" ")]).toEqual([
        marked,
        expected,
      ]);
    }
  });

  test("tells the types of columns, sources and functions", async () => {
    const { ask } = await shop();
    const hover = async (language: string, marked: string) => (await ask(language, "hover", marked)).hover?.text;
    expect(await hover("sql", "SELECT o.i|d FROM orders o")).toBe("id integer");
    expect(await hover("sql", "SELECT 1 FROM 'rid|es.csv'")).toMatch(/^rider text\n"Km Run" \w+/);
    expect(await hover("sql", "SELECT low|er('A')")).toContain("lower(text) → text");
    expect(await hover("scope", `${rides} OUTPUT @ri|des TO "/a.csv";`)).toBe("rider string\nkm double");
    expect(await hover("scope", `${rides} @a = SELECT rider.Subs|tring(1) AS s FROM @rides;`)).toContain("Substring(");
    expect(await hover("sql", "SEL|ECT 1")).toBeUndefined();
  });

  test("answers for any half-typed script", async () => {
    const { ask } = await shop();
    const pieces = fc.constantFrom(
      ..."SELECT FROM WITH AS JOIN orders @r = ( ) , . ; ' \" [ -- /* #TS OUTPUT | |".split(" "),
      " ",
      " ",
      "\n",
    );
    const asked = [
      fc.constantFrom("sql", "scope"),
      fc.constantFrom("diagnostics", "completions", "hover"),
      fc.array(pieces, { maxLength: 14 }),
    ];
    const property = fc.asyncProperty(...asked, async (language, wants, parts) => {
      expect(await ask(language, wants, parts.join(" "))).toHaveProperty(wants);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

test("orrery lsp checks a script with its modules as it changes, and completes it", async () => {
  const { root } = await shop();
  const child = spawn(process.execPath, [join(import.meta.dirname, "../../bin/orrery"), "lsp", "--stdio"]);
  onTestFinished(() => void child.kill());
  const editor = createMessageConnection(child.stdout, child.stdin);
  const next = () =>
    new Promise((resolve) =>
      editor.onNotification("textDocument/publishDiagnostics", ({ diagnostics }) => resolve(diagnostics)),
    );
  editor.listen();
  await editor.sendRequest("initialize", { processId: null, rootUri: pathToFileURL(root).href, capabilities: {} });
  const [uri, text] = [
    pathToFileURL(join(root, "a.sql")).href,
    "REFERENCE MODULE './twice.ts';\nSELECT twice('😀'), idd FROM orders;\nSELEC 1",
  ];
  const range = { start: { line: 1, character: 20 }, end: { line: 1, character: 23 } };
  await editor.sendNotification("textDocument/didOpen", { textDocument: { uri, languageId: "sql", version: 1, text } });
  expect(await next()).toMatchObject([
    { code: "UNKNOWN_NAME", range, message: expect.stringContaining('"id"') },
    { code: "SYNTAX" },
  ]);
  const place = { textDocument: { uri }, position: range.end };
  expect((await editor.sendRequest("textDocument/completion", place))[0]).toMatchObject({
    textEdit: { range, newText: "id" },
  });
  await editor.sendNotification("textDocument/didChange", {
    textDocument: { uri, version: 2 },
    contentChanges: [{ range, text: "id" }],
  });
  expect(await next()).toMatchObject([{ code: "SYNTAX" }]);
  expect(
    (await editor.sendRequest("textDocument/hover", { ...place, position: range.start })).contents.value,
  ).toContain("id integer");
  await editor.sendRequest("shutdown");
  await editor.sendNotification("exit");
  expect(await once(child, "exit")).toEqual([0, null]);
});
