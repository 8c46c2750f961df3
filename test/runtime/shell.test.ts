// The shell, at a real terminal that `script` provides.
import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";

const orrery = join(import.meta.dirname, "../../bin/orrery");

function openShell(root: string) {
  const env = {
    ...process.env,
    ORRERY: orrery,
    ORRERY_HISTORY: join(root, "history"),
    TERM: "xterm",
    EDITOR: "sed -i s/41/42/",
  };
  const child = spawn("script", ["-qec", 'stty cols 100; exec "$ORRERY" sql', "/dev/null"], { cwd: root, env });
  onTestFinished(() => void child.kill());
  const ended = new Promise((resolve) => child.on("exit", resolve));
  let screen = "";
  child.stdout.on("data", (chunk) => (screen += stripVTControlCharacters(String(chunk)).replaceAll("\r", "")));
  const type = async (keys: string, wanted: RegExp) => {
    screen = "";
    child.stdin.write(keys);
    await expect.poll(() => screen, { timeout: 30_000, interval: 10 }).toMatch(wanted);
  };
  return { type, ended };
}

test("statements are typed, mended, completed, cancelled and recalled", async () => {
  const root = temporaryFolder({
    "make.sql": "CREATE DATABASE shop;\n\\c shop\nCREATE TEMP TABLE orders AS SELECT 7 AS quantity",
  });
  const { type, ended } = openShell(root);
  await type("", /master=> $/);
  await type("\\i make.sql\r", /shop=> $/);
  await type("\\set who O'Neil; --\r\\timing\r", /Timing is on.*=> $/s);
  await type("SELECT :who AS a, 'x;\r", /shop-> $/);
  await type("y' AS b, 2 FROM ord", /ord$/);
  await type("\t", /ers$/);
  await type(" WHERE quan", /quan$/);
  await type("\t", /tity$/);
  await type(" = 8\r", /shop-> $/);
  await type("\x7f", /= 8 ?$/);
  await type("\x7f7;\r", /O'Neil; -- \| x;\\ny \| +2\n\(1 row\)\nTime: .*=> $/s);
  await type("SELECT count(*) FROM generate_series(1, 10000000000000) n WHERE n % 7 = 8;\r", /running/);
  await type("\x03", /CANCELLED.*=> $/s);
  await type("SELECT n FROM generate_series(1, 3000000) n;\r", / 2\n/);
  await type("\x03", /CANCELLED.*=> $/s);
  await type("SELECT nothing\r", /-> $/);
  await type("\x03", /\^C\n.*=> $/s);
  await type("SELECT -- a comment\r  41 AS answer;\r", /41\n\(1 row.*=> $/s);
  await type("\x1b[A", /SELECT 41 AS answer;$/);
  await type("\x15\\e\r", /42\n\(1 row.*=> $/s);
  await type("\\nope\r", /no command \\nope.*=> $/s);
  await type("\x04", /\n/);
  expect(await ended).toBe(0);
  expect(readFileSync(join(root, "history"), "utf8")).toContain("SELECT 41 AS answer;\n");

  const script =
    "USE shop;\n\\dt\n\\df lpa*\nCREATE VIEW v AS SELECT 1 AS one;\n\\d v\n\\i missing.sql\nSELECT 'not reached'";
  const { code, stdout, stderr } = await promisify(execFile)(orrery, ["sql", "--format", "csv", "-c", script], {
    cwd: root,
  }).catch((error) => error);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("missing.sql") });
  expect(stdout).toMatch(
    /^schema,name,type\nname,arguments,result,kind\nlpad,"text, bigint.*\none,integer,true,,false,\n$/s,
  );
});
