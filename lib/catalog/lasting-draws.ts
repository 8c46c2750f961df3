// A value that a transaction takes from a counter stays taken, whatever becomes of the transaction.
import type { CatalogSnapshot } from "./editor.ts";
import type { Step } from "./pending.ts";

/**
 * Parts a statement's changes into those draws and the rest. A counter that the transaction has made, altered or
 * restarted is still its own, so that draws from it are held back too.
 */
export function partDraws(
  step: Step,
  earlier: readonly Step[],
  { tables }: CatalogSnapshot,
): [lasting: Step, held: Step] {
  const restarted = new Set(
    [...earlier, step].flatMap(({ catalogChanges }) =>
      catalogChanges.flatMap((change) => (change.kind === "draw" && !change.taker ? change.tableId : [])),
    ),
  );
  const lasts = ({
    name,
    tableId,
    revision = 0,
  }: Pick<Step["tableWrites"][number], "name" | "tableId" | "revision">): boolean => {
    const table = tables.get(name);
    return table?.id === tableId && (table.revision ?? 0) === revision && !restarted.has(tableId);
  };
  const part = (isLasting: boolean): Step => ({
    ...step,
    catalogChanges: step.catalogChanges.filter((change) => (change.kind === "draw" && lasts(change)) === isLasting),
    tableWrites: step.tableWrites.filter((write) => (!!write.draw && lasts(write)) === isLasting),
  });
  return [part(true), part(false)];
}
