// `VACUUM (PURGE)`: a checkpoint that leaves alone the files which hold no dead row.
import type { Table, TableFile } from "#lib/catalog/table.ts";
import { rowLimits } from "#lib/cluster/rows-api.ts";
import { present } from "#lib/errors/assert.ts";
import type { Column } from "../../../plan/expr.ts";
import { compare } from "../../../plan/operations.ts";
import { aggregate, join, type Plan } from "../../../plan/plan.ts";
import { removalWrite } from "../../changes/copy-on-write.ts";
import { atMost, kept } from "../../changes/rows.ts";
import type { Binding } from "../../context.ts";
import type { Relation } from "../../scope.ts";
import { locatedInFiles, united } from "../table-rows.ts";
import { meetingTombstones, numberingOf } from "./live-rows.ts";
import { compactedWrite } from "./log-writes.ts";

export function purgeDeadRows(table: Table, binding: Binding): void {
  const { files } = table;
  const [first, last] = [files.findIndex((file) => file.tombstones), files.findLastIndex((file) => file.tombstones)];
  if (first < 0) return;
  const numberOf = numberingOf(files);
  // A put's rows may share an extent with its tombstones, whose bytes go only once both do.
  const log = new Set(files.slice(first).filter(({ tombstones, rows }) => tombstones || rows <= rowLimits.putRows));
  const [small, older] = [
    [...log].filter((file) => !file.tombstones),
    files.slice(0, last).filter((file) => !log.has(file)),
  ];

  const rowsIn = (some: readonly TableFile[], state: "live" | "dead"): Relation & { file: Column } => {
    const rows = locatedInFiles(table, some, numberOf, binding);
    const plan = meetingTombstones(state === "live" ? "anti" : "semi", rows, table, files, numberOf, binding);
    return { plan, columns: rows.columns.slice(0, -2), order: [], file: present(rows.file) };
  };
  const dead = rowsIn(older, "dead");
  const touched = kept(
    "files with dead rows",
    { plan: atMost(older.length, aggregate(dead.plan, [dead.file])), file: dead.file },
    binding,
  );
  const [live, chosen] = [rowsIn(older, "live"), touched()];
  const staying: Plan = join("semi", live.plan, chosen.plan, [compare("=", live.file, chosen.file)]);
  const rows = united([{ ...live, plan: staying }, rowsIn(small, "live")], binding);
  // No tombstone is left, so the rows may go anywhere before what is committed meanwhile.
  binding.writes.push(
    compactedWrite(rows, table, present(files[0]), [...log], binding),
    removalWrite(touched(), table),
  );
}
