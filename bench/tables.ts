// The suite on managed tables, against DuckDB on the files that they were loaded from, and on its own format.
import { join } from "node:path";
import { quoteText } from "#lib/kernel/sql.ts";
import { agreement } from "./answers.ts";
import { openDuckdb, openOrrery } from "./engines.ts";
import { timed } from "./passes.ts";
import { printHeading, printTiming, race, type Timing, total } from "./race.ts";
import type { Suite } from "./suite.ts";

export async function raceOwnTables(suite: Suite, rounds: number): Promise<void> {
  const { root, tables } = suite;
  const onFiles = await openDuckdb(suite);
  const loads = (source: (entry: string) => string): string =>
    tables.map(({ name, entry }) => `CREATE TABLE ${name} AS SELECT * FROM ${quoteText(source(entry))};`).join("\n");
  const own = await timed(() => openOrrery({ root, orrerySetup: loads((entry) => entry) }, {}));
  const attach = `ATTACH ${quoteText(join(root, "peer.duckdb"))} AS peer; USE peer;`;
  const native = await timed(() =>
    openDuckdb({ duckdbSetup: `${attach} ${loads((entry) => join(root, entry))} CHECKPOINT` }),
  );
  printHeading("Managed tables, against DuckDB's own format");
  printTiming({ name: "loading", orreryMs: own.ms, peerMs: native.ms });

  const [againstFiles, againstNative]: [Timing[], Timing[]] = [[], []];
  for (const { name, sql } of suite.queries) {
    if (agreement(await own.value.query(sql), await onFiles.query(sql)) === "DIFFERENT")
      throw new Error(`the answers to ${name} differ`);
    await native.value.query(sql);
    const ask = (): Promise<unknown> => own.value.query(sql);
    againstFiles.push(await race(name, rounds, ask, () => onFiles.query(sql)));
    againstNative.push(await race(name, rounds, ask, () => native.value.query(sql)));
  }
  printTiming(total(`total of ${againstNative.length}`, againstNative));
  printHeading("Managed tables, against DuckDB on the files");
  for (const timing of [...againstFiles, total(`total of ${againstFiles.length}`, againstFiles)]) printTiming(timing);
  for (const each of [onFiles, own.value, native.value]) each.close();
}
