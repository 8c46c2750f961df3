// The state as lines of JSON: a heading, then each table's rows in batches, then a last line that shows it whole.
import { storeDamaged } from "#lib/errors/codes/store.ts";
import { checkVersion, formatVersion } from "./machine.ts";
import type { Rows } from "./rows.ts";
import { State } from "./state.ts";
import type { RowTable } from "./table.ts";

const rowsPerLine = 2000;

/** The state as it stands at the call, however it changes while the lines are read. */
export function snapshotLines(state: State): Iterable<string> {
  const { position, time } = state;
  const tables = Object.entries(state.tables).map(([table, rows]) => ({ table, rows: [...rows.values()] }));
  return (function* () {
    yield JSON.stringify({ version: formatVersion, position, time });
    for (const { table, rows } of tables) {
      const count = table === "jobs" || table === "records" || table === "catalogs" ? 10 : rowsPerLine;
      for (let start = 0; start < rows.length; start += count)
        yield JSON.stringify({ table, rows: rows.slice(start, start + count) });
    }
    yield JSON.stringify({ end: true });
  })();
}

export async function restoreSnapshot(lines: AsyncIterable<string> | Iterable<string>): Promise<State> {
  const state = new State();
  let ended = false;
  for await (const line of lines) {
    const { version, position, time, table, rows, end } = JSON.parse(line);
    if (version !== undefined) {
      checkVersion(version, "the snapshot of the metadata");
      Object.assign(state, { position, time });
    }
    for (const row of rows ?? []) (state.tables[table as keyof Rows] as Pick<RowTable<{ id: string }>, "set">).set(row);
    ended = end === true;
  }
  if (!ended) throw storeDamaged("the snapshot of the metadata", "it is cut short");
  state.changes.restartAt(state.position);
  return state;
}
