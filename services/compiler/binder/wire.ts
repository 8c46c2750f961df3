// What the job of a cursor, or of a COPY with the client, has to do. The connection does the rest.

import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { copiedRowsFormat } from "#lib/session/wire.ts";
import { types } from "#lib/types/data-type.ts";
import { matchLocation } from "../files/file-set.ts";
import type { WireStatement } from "../syntax/ast.ts";
import { listing } from "./catalog/describe/listing.ts";
import { insertRows, listedColumns } from "./catalog/insert.ts";
import { writableTable } from "./catalog/lookup.ts";
import { rowsOver } from "./catalog/table-rows.ts";
import type { Binding } from "./context.ts";
import { bindExported } from "./copy.ts";
import { inOrder } from "./extract.ts";
import { returnRows } from "./job.ts";
import { scan } from "./query.ts";

export async function bindWire(node: WireStatement, binding: Binding): Promise<void> {
  const { arguments: given, workspace } = binding.surroundings;
  const { query, columns = [] } = node;
  if (!given || !(query ?? node.table)) {
    const what = node.command === "COPY" ? "COPY with STDIN or STDOUT" : "a cursor";
    throw notSupported(`${what} outside PostgreSQL's protocol`).hinting("use psql, or name a file in COPY");
  }
  if (query) return returnRows(await bindExported({ query, columns }, binding), binding);
  const table = writableTable(present(node.table), binding);
  const targets = listedColumns(columns, table) ?? table.columns;
  const location = given[0]?.value;
  // Before the rows are sent, the connection asks for their columns.
  if (!location)
    return returnRows(
      listing(
        targets.map(({ name, type }) => ({ name, type, nullable: true })),
        [],
        binding,
      ),
      binding,
    );
  const fields = Array.from({ length: targets.length + 1 }, (_, at) => ({
    name: `c${at}`,
    type: types.text,
    nullable: true,
  }));
  const source = {
    format: copiedRowsFormat,
    fields,
    virtualFields: [],
    files: await matchLocation(workspace.volume, location),
  };
  const texts = scan({ name: "STDIN", columns: inOrder(fields), source }, binding);
  // A text is only assigned, since a cast would cut one that is too long.
  const values = targets.map(({ type }, at) => {
    const text = present(texts.columns[at + 1]).column;
    return type.kind === "text" ? text : binding.library.cast(text, type, true);
  });
  await insertRows(
    rowsOver(texts.plan, values, { ...table, columns: [...targets] }, binding),
    table,
    { targets },
    binding,
  );
}
