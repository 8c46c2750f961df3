// SQL's `PARTITION (day = '2027-01-03', shop)`.
import type { Partition, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { PartitionSpec } from "../../syntax/ast.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blaming, blamingAsync } from "../context.ts";
import { refuseDuplicates, requireColumn } from "../scope.ts";
import { describePartition, partitionColumns, partitionTexts, requirePartitions } from "./partitions.ts";

/** By partition column. Undefined is any value. */
export type PartialPartition = readonly (string | null | undefined)[];

export function isWhole(partial: PartialPartition): partial is Partition {
  return !partial.includes(undefined);
}

export async function bindSpec(
  { items, span }: PartitionSpec,
  table: Table,
  binding: Binding,
): Promise<PartialPartition> {
  const keys = requirePartitions(table, span);
  refuseDuplicates(
    "column",
    items.map(({ name }) => name),
  );
  const given = items.flatMap(({ name, value }) => {
    const key = requireColumn(keys, name);
    const bind = () => binding.library.assign(bindConstant(present(value), "a partition's value", binding), key.type);
    return value ? { key, expr: blaming(value.span, bind) } : [];
  });
  const texts = await blamingAsync(span, () =>
    partitionTexts(
      given.map(({ expr }) => expr),
      binding,
    ),
  );
  return keys.map((key) => texts[given.findIndex((each) => each.key === key)]);
}

export async function bindWholeSpec(spec: PartitionSpec, table: Table, binding: Binding): Promise<Partition> {
  const partial = await bindSpec(spec, table, binding);
  if (isWhole(partial)) return partial;
  const names = partitionColumns(table).map(({ name }) => name);
  throw invalidQuery(`a partition of "${table.name}" takes a value for each of (${names.join(", ")})`).at(spec.span);
}

/** Leaving out a column names every value of it. */
export async function matchingPartitions(
  spec: PartitionSpec,
  table: Table,
  mayBeNone: boolean,
  binding: Binding,
): Promise<Partition[]> {
  const bare = spec.items.find(({ value }) => !value);
  if (bare) throw invalidQuery(`"${bare.name.text}" needs a value here`).at(bare.name.span);
  const partial = await bindSpec(spec, table, binding);
  const found = (table.partitions ?? []).filter((each) =>
    partial.every((value, at) => value === undefined || value === each[at]),
  );
  if (found.length > 0 || mayBeNone) return found;
  const shown = partial.map((value) => (value === undefined ? "*" : value));
  throw unknownName("partition", describePartition(table, shown)).at(spec.span).hinting("see SHOW PARTITIONS");
}
