// What a statement adds to a keyed table's log, and the compaction that folds it in.
import { filesToCompact } from "#lib/catalog/keyed/compaction.ts";
import { logKeyOf } from "#lib/catalog/keyed/key.ts";
import { maxClaimedKeys } from "#lib/catalog/keyed/log.ts";
import type { Table, TableFile } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { lower } from "../../../functions/core/lowering.ts";
import type { Column } from "../../../plan/expr.ts";
import { aggregate, compute, type Plan } from "../../../plan/plan.ts";
import type { Binding } from "../../context.ts";
import type { Write } from "../../job.ts";
import { ascending, type Relation } from "../../scope.ts";
import { storedRows } from "../table-rows.ts";
import { tableWrite } from "../table-writes.ts";
import { keyPositions, numberingOf, tombstoneFields, tombstonesIn } from "./live-rows.ts";

export interface Keys {
  readonly plan: Plan;
  readonly keys: readonly Column[];
}

export function tombstoneWrite({ plan, keys }: Keys, table: Table, compactsFrom?: string): Write {
  const [{ name, id: tableId, revision }, tombstones] = [table, [...present(logKeyOf(table))]];
  return {
    sink: { plan, columns: keys, order: [] },
    output: {
      format: { kind: "parquet", internal: true },
      fields: tombstoneFields(table, tombstones),
      target: { kind: "table", name, tableId, revision, tombstones, compactsFrom },
    },
  };
}

/** Unless it `yields`, it replaces the rows whatever others have done to them meanwhile. */
export function claimWrite({ plan, keys }: Keys, table: Table, yields: boolean, binding: Binding): Write {
  const { name, id: tableId, revision } = table;
  const { catalog, committed = catalog } = binding.surroundings;
  const basedOn = yields ? [...committed.tables.values()].find(({ id }) => id === tableId)?.version : undefined;
  const column = binding.ids.column("claimed key", types.int64);
  const expr = lower("hash", keys, column.type, (...sql) => `CAST(hash(${sql.join(", ")}) >> 33 AS BIGINT)`, {
    total: true,
  });
  const first: Plan = { kind: "limit", input: plan, order: [], count: BigInt(maxClaimedKeys + 1), offset: 0n };
  return {
    sink: { plan: compute(first, [{ column, expr }]), columns: [column], order: [] },
    output: {
      format: { kind: "result" },
      fields: [{ name: "key", type: column.type, nullable: false }],
      target: { kind: "claim", name, tableId, revision, basedOn },
    },
  };
}

/** Stores rows that the table already has, before the file `from` and in place of those that are `removed`. */
export function compactedWrite(
  relation: Relation,
  table: Table,
  from: TableFile,
  removed: readonly TableFile[],
  binding: Binding,
): Write {
  const { sink, output } = tableWrite({ relation, partitions: undefined }, table, binding);
  const byKey = keyPositions(table, present(logKeyOf(table))).map((at) => ascending(present(sink.columns[at])));
  const place = { compactsFrom: from.path, removed: removed.map(({ path }) => path) };
  return {
    sink: table.clustered ? sink : { ...sink, order: byKey },
    output: { ...output, target: { ...output.target, ...place } },
  };
}

/** The new files take the place of the old ones, so what is committed meanwhile stays after them and does not conflict. */
export function compact(table: Table, isFull: boolean, binding: Binding): void {
  const files = filesToCompact(table, isFull);
  const [from] = files;
  if (!from || (!isFull && !table.log?.writes)) return;
  if (files.length < table.files.length && files.some(({ tombstones }) => tombstones)) {
    const { plan, keys } = tombstonesIn(table, files, numberingOf(files), binding);
    binding.writes.push(tombstoneWrite({ plan: aggregate(plan, keys), keys }, table, from.path));
  }
  binding.writes.push(compactedWrite(storedRows(table, files, binding), table, from, files, binding));
}
