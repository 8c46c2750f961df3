// The backslash commands.

import { dirname, resolve } from "node:path";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import type { Source } from "#lib/errors/source.ts";
import { readSource } from "../commands/script.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import type { Shell } from "./shell.ts";

interface Command {
  readonly usage: string;
  readonly help: string;
  /** False says that it has failed, and reported why. */
  run(argument: string, shell: Shell, source: Source): Promise<unknown> | unknown;
}

const maxDepth = 32;

const unquoted = (text: string): string => /^'(.*)'$/s.exec(text)?.[1]?.replaceAll("''", "'") ?? text;
const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** psql's `*` and `?`, as a pattern of LIKE. */
function likePattern(glob: string): string {
  return quoted(
    unquoted(glob || "*")
      .replace(/[%_\\]/g, "\\$&")
      .replaceAll("*", "%")
      .replaceAll("?", "_"),
  );
}

function asking(sql: (argument: string) => string): Command["run"] {
  return (argument, shell) => shell.runSql({ name: "<command>", text: sql(argument) });
}

function relations(condition: string): Command["run"] {
  return asking(
    (
      pattern,
    ) => `SELECT table_schema AS schema, table_name AS name, CASE table_type WHEN 'VIEW' THEN 'view' ELSE 'table' END AS type
      FROM information_schema.tables WHERE ${condition}
        AND (table_name ILIKE ${likePattern(pattern)} OR table_schema || '.' || table_name ILIKE ${likePattern(pattern)}) ORDER BY 1, 2`,
  );
}

async function describe(name: string, shell: Shell, source: Source): Promise<unknown> {
  if (name === "" || /[*?]/.test(name)) return relations("true")(name, shell, source);
  const goesOn = await asking(() => `DESCRIBE ${name}`)(name, shell, source);
  if (!goesOn || shell.format !== "table") return goesOn;
  const indexes = await shell.rowsOf(`SHOW INDEXES FROM ${name}`).catch(() => []);
  return print(indexes.map(([index, columns]) => `${printable(`index ${index} (${columns})`)}\n`).join(""));
}

async function include(path: string, shell: Shell): Promise<boolean> {
  if (path === "") throw badUsage("name a file");
  if (shell.depth >= maxDepth) throw limitExceeded("the depth of files that include each other", maxDepth);
  const source = await readSource(path);
  shell.depth++;
  return shell.runScript(source).finally(() => shell.depth--);
}

async function set(argument: string, { session: { parameters } }: Shell): Promise<unknown> {
  const [, name, value = ""] = /^([\p{L}_][\p{L}\p{N}_]*)(?:\s+(.*))?$/su.exec(argument) ?? [];
  if (name) return parameters.set(name, unquoted(value));
  if (argument !== "") throw badUsage("write \\set NAME VALUE");
  return print([...parameters].map(([each, text]) => `${each} = ${printable(quoted(text))}\n`).join(""));
}

function choice<Word extends string>(argument: string, ...words: Word[]): Word {
  const word = words.find((each) => each === argument);
  if (word) return word;
  throw badUsage(`choose one of ${words.join(", ")}`);
}

export const commands: Readonly<Record<string, Command>> = {
  l: { usage: "", help: "list the databases", run: asking(() => "SHOW DATABASES") },
  c: {
    usage: "[DATABASE]",
    help: "use a database, or name the one in use",
    run: asking((name) => (name ? `USE ${name}` : "SHOW database")),
  },
  d: { usage: "[NAME]", help: "describe a table or view, or list them", run: describe },
  dt: { usage: "[PATTERN]", help: "list the tables", run: relations("table_type <> 'VIEW'") },
  dv: { usage: "[PATTERN]", help: "list the views", run: relations("table_type = 'VIEW'") },
  dn: { usage: "", help: "list the schemas", run: asking(() => "SHOW SCHEMAS") },
  df: {
    usage: "[PATTERN]",
    help: "list the functions",
    run: asking((pattern) => `SHOW FUNCTIONS LIKE ${likePattern(pattern)}`),
  },
  timing: {
    usage: "[on|off]",
    help: "show how long each statement takes",
    run(argument, shell) {
      shell.isTiming = argument ? choice(argument, "on", "off") === "on" : !shell.isTiming;
      note(`Timing is ${shell.isTiming ? "on" : "off"}.`);
    },
  },
  format: {
    usage: "table|csv|json",
    help: "choose how rows are printed",
    run(argument, shell) {
      shell.format = choice(argument, "table", "csv", "json");
    },
  },
  set: { usage: "[NAME VALUE]", help: "give :NAME a value, or list the values", run: set },
  unset: { usage: "NAME", help: "forget a value", run: (name, { session }) => void session.parameters.delete(name) },
  echo: { usage: "TEXT", help: "print it", run: (text) => print(`${printable(unquoted(text))}\n`) },
  i: { usage: "FILE", help: "run a file", run: (path, shell) => include(unquoted(path), shell) },
  ir: {
    usage: "FILE",
    help: "run a file beside the one that is running",
    run: (path, shell, { name }) => include(resolve(dirname(name), unquoted(path)), shell),
  },
  e: {
    usage: "",
    help: "edit the unfinished or last statement in $EDITOR",
    run() {
      throw badUsage("\\e works only on a line of its own in the shell");
    },
  },
  "?": {
    usage: "",
    help: "show this help",
    run: () =>
      print(
        Object.entries(commands)
          .map(([name, { usage, help }]) => `${`\\${name} ${usage}`.padEnd(24)}${help}\n`)
          .join(""),
      ),
  },
  q: {
    usage: "",
    help: "quit",
    run(_, shell) {
      shell.hasQuit = true;
    },
  },
};

const aliases = new Map(Object.entries({ list: "l", connect: "c", include: "i", quit: "q", help: "?", h: "?" }));

export async function runCommand(line: string, shell: Shell, source: Source): Promise<boolean> {
  const [, written = "", argument = ""] = /^\\([^\s+;]*)\+?\s*(.*?)[\s;]*$/s.exec(line) ?? [];
  const name = aliases.get(written) ?? written;
  const command = Object.hasOwn(commands, name) && commands[name];
  if (!command) throw badUsage(`there is no command \\${name}`).hinting("\\? lists them");
  return (await command.run(argument, shell, source)) !== false;
}
