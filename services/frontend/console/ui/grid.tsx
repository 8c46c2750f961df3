import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { typeName } from "#lib/types/forms.ts";
import type { Cell, Result } from "../shell/rows.ts";
import { isNumber } from "./csv.ts";
import { count } from "./format.ts";
import { useRowWindow } from "./window.ts";
import "./grid.css";

const rowHeight = 28;
const width = { least: 6, most: 48, sampled: 200, shown: 400 };

function sorted({ rows, fields }: Result, order: { column: number; sign: number } | undefined): Result["rows"] {
  if (!order) return rows;
  const { column, sign } = order;
  const asNumber = isNumber(fields[column]?.type);
  const compare = (a: Cell = null, b: Cell = null): number => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (asNumber && Number(a) - Number(b)) || Number(a > b) - Number(a < b);
  };
  return rows.toSorted((a, b) => sign * compare(a[column], b[column]));
}

/** Draws only the rows that are in sight. Its height is that of its content, up to `--grid-height`. */
export function Grid({ result }: { result: Result }): JSX.Element {
  const { fields } = result;
  const [order, setOrder] = useState<{ column: number; sign: number }>();
  const rows = useMemo(() => sorted(result, order), [result, order]);
  const { ref, start, end, above, below } = useRowWindow(rows.length, rowHeight);
  const widths = useMemo(
    () =>
      fields.map(({ name, type }, at) => {
        const lengths = result.rows.slice(0, width.sampled).map((row) => row[at]?.length ?? 0);
        return Math.min(width.most, Math.max(width.least, name.length + 2, typeName(type).length, ...lengths));
      }),
    [result],
  );
  const all = [count(rows.length).length, ...widths].map((characters) => characters + 4);
  const classOf = (at: number): string => (isNumber(fields[at]?.type) ? "number" : "");
  const sortBy = (column: number): void =>
    setOrder(order?.column !== column ? { column, sign: 1 } : order.sign > 0 ? { column, sign: -1 } : undefined);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by the keyboard
    <div class="grid" ref={ref} tabIndex={0}>
      <table
        aria-label="Rows"
        aria-rowcount={rows.length + 1}
        style={{ width: `${all.reduce((sum, each) => sum + each)}ch` }}
      >
        <colgroup>
          {all.map((characters, at) => (
            <col key={at} style={{ width: `${characters}ch` }} />
          ))}
        </colgroup>
        <thead>
          <tr>
            <th aria-label="Row" />
            {fields.map(({ name, type }, at) => (
              <th
                key={at}
                class={classOf(at)}
                aria-sort={order?.column === at ? (order.sign > 0 ? "ascending" : "descending") : undefined}
              >
                <button type="button" title={name} onClick={() => sortBy(at)}>
                  {name}
                </button>
                <small>{typeName(type)}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: above }} />
          {rows.slice(start, end).map((row, at) => (
            <tr key={start + at} aria-rowindex={start + at + 2} style={{ height: rowHeight }}>
              <th class="number" scope="row">
                {count(start + at + 1)}
              </th>
              {fields.map((_, column) => {
                const cell = row[column]?.slice(0, width.shown);
                return (
                  <td key={column} class={classOf(column)} title={cell}>
                    {cell?.replace(/\r?\n/g, "↵") ?? <i class="muted">null</i>}
                  </td>
                );
              })}
            </tr>
          ))}
          <tr style={{ height: below }} />
        </tbody>
      </table>
    </div>
  );
}
