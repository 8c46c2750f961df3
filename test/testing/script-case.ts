import { readFileSync } from "node:fs";
import { join } from "node:path";
import { errorLines } from "#cli/output/errors.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { LiveSession } from "#lib/session/live-session.ts";
import { typeName } from "#lib/types/forms.ts";
import { writeFiles } from "#lib/volume/testing/folders.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { rowsOf } from "./engine.ts";

export function addFile(root: string, { title, input }) {
  writeFiles(root, { [title]: `${input}\n` });
}

export function jobsOf({ kind, input }) {
  return parseJobs({ name: "script", text: input }, kind);
}

/** Options that start with `@` are parameters. */
function parametersOf({ options }) {
  return new Map(
    Object.entries(options).flatMap(([key, value]) => (key.startsWith("@") ? [[key.slice(1), value]] : [])),
  );
}

/** What a script prints and writes. Rows are sorted here unless its last clause does that. */
export async function runScript(engine, root: string, item, layout) {
  const arranged = (lines: string[]) => (/ORDER BY(?![^()]*\))/i.test(item.input) ? lines : lines.sort());
  const lines: string[] = [];
  const session = new LiveSession({}, async (text, settings) =>
    engine.run((await engine.parse({ name: "tidy", text }, "sql"))[0], { settings }),
  );
  for (const job of await engine.parse({ name: "script", text: item.input }, item.kind)) {
    try {
      const options = { layout, parameters: parametersOf(item), settings: session.settings, isInSession: true };
      const report = await session.run(job, () => engine.run(job, options));
      for (const result of report.results) {
        lines.push(
          result.fields.map(({ name, type }) => (item.options.types ? `${name} ${typeName(type)}` : name)).join(" | "),
        );
        lines.push(...arranged((await rowsOf(result)).map((row) => row.map((cell) => cell ?? "NULL").join(" | "))));
      }
      for (const path of report.outputs.filter(
        (output) => !/\.(?:parquet|orc|avro|seq|rc|json|gz|zst|bz2)$|\/part-\w+-\w+-\d+\b/.test(output),
      )) {
        const [first = "", ...rest] = readFileSync(join(root, path), "utf8").split("\r\n").slice(0, -1);
        lines.push(
          `${path}:`,
          ...(item.input.includes("outputHeader") ? [first, ...arranged(rest)] : arranged([first, ...rest])),
        );
      }
    } catch (error) {
      if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
      lines.push(...(await errorLines(error)).map((line) => line.replaceAll(engine.rootName ?? root, "ROOT")));
    }
  }
  return lines.map((line) => line.trimEnd()).join("\n");
}
