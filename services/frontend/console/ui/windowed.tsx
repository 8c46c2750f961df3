import type { ComponentChildren, JSX } from "preact";
import { type RowWindow, useRowWindow } from "./window.ts";
import "./facts.css";

export interface Column<Row> {
  readonly heading: string;
  /** Unset, it shares what the others leave. */
  readonly width?: string;
  /** `number` aligns it to the right, and `roomy` hides it on a phone. */
  readonly class?: string;
  cell(row: Row): ComponentChildren;
}

export const windowedRowHeight = 38;

interface Props<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly total: number;
  readonly sight: RowWindow;
  /** Undefined for a row that is still on its way. */
  rowAt(index: number): Row | undefined;
}

/** A table of any length, which draws only the rows that are in sight. */
export function Windowed<Row>({ label, columns, total, sight, rowAt }: Props<Row>): JSX.Element {
  const { ref, start, end, above, below } = sight;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by the keyboard
    <div class="windowed" ref={ref} tabIndex={0}>
      <table aria-label={label} aria-rowcount={total + 1}>
        <thead>
          <tr>
            {columns.map(({ heading, width, class: kind }) => (
              <th key={heading} class={kind} style={{ width }}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: above }} />
          {Array.from({ length: end - start }, (_, at) => {
            const row = rowAt(start + at);
            return (
              <tr key={start + at} aria-rowindex={start + at + 2} style={{ height: windowedRowHeight }}>
                {columns.map((column) => (
                  <td key={column.heading} class={column.class}>
                    {row !== undefined && column.cell(row)}
                  </td>
                ))}
              </tr>
            );
          })}
          <tr style={{ height: below }} />
        </tbody>
      </table>
    </div>
  );
}

export function WindowedRows<Row>({
  label,
  columns,
  rows,
}: Pick<Props<Row>, "label" | "columns"> & { rows: readonly Row[] }): JSX.Element {
  const sight = useRowWindow(rows.length, windowedRowHeight);
  return <Windowed label={label} columns={columns} total={rows.length} sight={sight} rowAt={(at) => rows[at]} />;
}
