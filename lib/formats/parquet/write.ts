import { quoteName } from "../../kernel/sql.ts";
import { toStored } from "../../types/stored.ts";
import type { FileIo } from "../file-io.ts";
import type { WriteFormat } from "../format.ts";
import type { Rows } from "../write.ts";

/** To read one row is to decompress its page, and by default a page is a whole column of a row group. */
const pageBytes = 2 ** 17;

const optionsOf = ({ kernel }: FileIo): string =>
  `FORMAT parquet, ROW_GROUP_SIZE_BYTES ${kernel.rowGroupBytes}, DATA_PAGE_SIZE_LIMIT ${pageBytes}`;

export function writeParquet(
  { values, part, copy }: Rows,
  { internal, codec = "snappy", deltas, fileBytes }: Extract<WriteFormat, { kind: "parquet" }>,
  io: FileIo,
): Promise<number> {
  const items = values.map(({ sql, name, type }) => `${internal ? toStored(sql, type) : sql} AS ${quoteName(name)}`);
  return copy(
    items.join(", "),
    part.localPath,
    `${optionsOf(io)}, COMPRESSION '${codec === "none" ? "uncompressed" : codec}'${deltas ? ", PARQUET_VERSION v2" : ""}${fileBytes ? `, FILE_SIZE_BYTES ${fileBytes}` : ""}`,
  );
}

export function writeStructured({ values, part, copy }: Rows, _: unknown, io: FileIo): Promise<number> {
  // The kernel declares a column required if it can tell that there is no null, and all parts need one schema.
  const items = values.map(
    ({ sql, name, type }) => `CASE WHEN always THEN ${toStored(sql, type)} END AS ${quoteName(name)}`,
  );
  // Every reader of one partition would have to fetch the Bloom filters of all.
  return copy(items.join(", "), part.localPath, `${optionsOf(io)}, WRITE_BLOOM_FILTER false`);
}
