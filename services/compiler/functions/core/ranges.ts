// Making ranges and taking them apart. Their bounds are read and printed as any other value is.

import type { WrittenRange } from "#lib/routines/range/text.ts";
import { type DataType, type RangeKind, rangeElements, types } from "#lib/types/data-type.ts";
import { printText } from "#lib/types/print-text.ts";
import { rangePartSql, rangeSql } from "#lib/types/range-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert } from "./conversions.ts";
import { letValue, letValues } from "./lambda.ts";
import { lower, type Template, total } from "./lowering.ts";

export const elementOfRange = (kind: RangeKind): DataType => types[rangeElements[kind]];

/** Whether the kernel itself compares the bounds. */
export const isPlain = (kind: RangeKind): boolean => kind !== "numrange";

/** As a range holds it, whatever the session's zone. */
export function boundText(value: Expr): Expr {
  return lower("bound", [value], types.text, (sql) => printText(sql, value.type, "sql"), total);
}

export function rangeOfBounds(kind: RangeKind, from: Expr, to: Expr, brackets: Expr): Expr {
  return letValues([from, to], (first, last) => {
    const template: Template = (a, b, ends, x, y) => {
      const slowly = rangeSql(kind, a, b, ends);
      if (!isPlain(kind)) return slowly;
      const quoted = (text: string): string =>
        kind.startsWith("int") ? text : `CASE WHEN contains(${text}, ' ') THEN '"' || ${text} || '"' ELSE ${text} END`;
      return `CASE WHEN ${x} < ${y} AND ${ends} = '[)' THEN '[' || ${quoted(a)} || ',' || ${quoted(b)} || ')' ELSE ${slowly} END`;
    };
    return lower(kind, [boundText(first), boundText(last), brackets, first, last], types[kind], template, {
      strict: false,
    });
  });
}

function partOf(text: Expr, part: keyof WrittenRange): Expr {
  return lower(`${part} of a range`, [text], types.text, (sql) => rangePartSql(sql, part));
}

export function boundOfRange(kind: RangeKind, range: Expr, side: "lower" | "upper"): Expr {
  const [comma, marks] = side === "lower" ? [1, `[("`] : [2, `])"`];
  const template: Template = (sql) =>
    `CASE WHEN ${sql} <> 'empty' THEN nullif(trim(split_part(${sql}, ',', ${comma}), '${marks}'), '') END`;
  return convert(lower(`${side} bound`, [range], types.text, template, total), elementOfRange(kind), "sql");
}

export function rangeFromText(kind: RangeKind, written: Expr): Expr {
  return letValue(written, (text) => {
    const bound = (side: "lower" | "upper"): Expr => convert(partOf(text, side), elementOfRange(kind), "sql");
    return rangeOfBounds(kind, bound("lower"), bound("upper"), partOf(text, "brackets"));
  });
}
