// Stores the changes of a keyed table by adding to its log: the keys whose rows go, and then the new rows.
import { transactionOf } from "#lib/session/transaction.ts";
import { claimWrite, type Keys, tombstoneWrite } from "../catalog/keyed/log-writes.ts";
import { tableWrite } from "../catalog/table-writes.ts";
import type { Binding } from "../context.ts";
import type { TableChanges } from "./pending.ts";
import { type Rows, relationOf, unionOf, valuesAt } from "./rows.ts";

/** `written` has passed its tests. */
export function logChanges(
  changes: TableChanges,
  key: readonly number[],
  written: Rows | undefined,
  binding: Binding,
): void {
  const { table, alterations, replacements } = changes;
  const gone = (): Keys => {
    const parts = [...changes.originals(), ...replacements.map((rows) => rows())];
    const { plan, values } = unionOf(
      parts.map((rows) => ({ ...rows, values: valuesAt(rows.values, table, key) })),
      binding,
    );
    return { plan, keys: values };
  };
  if (alterations.length + replacements.length > 0) {
    const yields = alterations.length > 0 || transactionOf(binding.settings) !== undefined;
    binding.writes.push(claimWrite(gone(), table, yields, binding), tombstoneWrite(gone(), table));
  }
  if (written)
    binding.writes.push(tableWrite({ relation: relationOf(written, table), partitions: undefined }, table, binding));
}
