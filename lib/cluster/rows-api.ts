// Rows by primary key, without a job. A standing compiler serves these with its caller's own token.

import * as z from "zod/mini";
import { fieldSchema } from "../types/data-type.ts";

export const rowLimits = {
  putRows: 100_000,
  keys: 1000,
  pageRows: 10_000,
  /** Of a request's values, and of an answer. */
  bytes: 32 * 2 ** 20,
  ms: 30_000,
};
export const usualPageRows = 1000;

/** A JSON number has lost digits by the time it is parsed, so there are none. */
const values = z.array(z.nullable(z.string({ error: 'a value is null or a string, such as "12.5"' })));
const rows = (most: number): z.ZodMiniArray<typeof values> => z.array(values).check(z.maxLength(most));
const table = z.string().check(z.maxLength(1024));
const columns = z.optional(z.array(z.string()).check(z.minLength(1), z.maxLength(10_000)));
/** The first columns of a key, or all. */
const bound = z.optional(values.check(z.minLength(1)));
const found = z.object({ fields: z.array(fieldSchema), rows: z.array(values) });
const changed = z.object({ count: z.int() });

/** As the REST API has them. */
export const rowRoutes = {
  getRows: { input: z.object({ table, keys: rows(rowLimits.keys), columns }), output: found },
  scanRows: {
    input: z.object({
      table,
      from: bound,
      after: bound,
      through: bound,
      before: bound,
      limit: z.optional(z.int().check(z.gte(1), z.lte(rowLimits.pageRows))),
      columns,
    }),
    /** `last` is set if more rows follow. It is the key to go on `after`. */
    output: z.extend(found, { last: z.optional(values) }),
  },
  putRows: { input: z.object({ table, columns, rows: rows(rowLimits.putRows) }), output: changed },
  deleteRows: { input: z.object({ table, keys: rows(rowLimits.keys) }), output: changed },
};

/** As a compiler has them. The frontend spells a put's rows in `copiedRowsFormat`, so that they are taken apart only once. */
export const rowsApi = {
  ...rowRoutes,
  putRows: { input: z.object({ table, columns, width: z.optional(z.int()), text: z.string() }), output: changed },
};
export type RowsApi = typeof rowsApi;

/** What a change's idempotency key holds for. */
export function changeTarget(operation: keyof RowsApi, table: string): string | undefined {
  return operation === "putRows" || operation === "deleteRows" ? `${operation} ${table}` : undefined;
}
