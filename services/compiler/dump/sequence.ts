// The statements that make a sequence again. Like a table's rows, the values that it has given are left out.
import { isTemporary } from "#lib/catalog/names.ts";
import type { Table } from "#lib/catalog/table.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { counterOf } from "../binder/catalog/counters.ts";
import { tableWithId } from "../binder/catalog/foreign-keys.ts";
import { commentOn, exactType, fullName } from "./spelling.ts";
import { counterOptions } from "./table.ts";

export function sequenceStatements(table: Table): string[] {
  const [{ type, counter }, name] = [counterOf(table), fullName(table)];
  return [
    `CREATE ${isTemporary(table.home) ? "TEMP " : ""}SEQUENCE ${name} AS ${exactType(type)} ${counterOptions(counter)}`,
    ...commentOn(`SEQUENCE ${name}`, table.comment),
  ];
}

/** They come after the tables, whose defaults need the sequences. */
export function ownerStatements(sequence: Table, tables: ReadonlyMap<string, Table>): string[] {
  const owner = sequence.sequence?.owner;
  const table = owner && tableWithId(owner.table, tables);
  const column = table?.columns.find(({ id }) => id === owner?.column);
  return table && column
    ? [`ALTER SEQUENCE ${fullName(sequence)} OWNED BY ${fullName(table)}.${quoteName(column.name)}`]
    : [];
}
