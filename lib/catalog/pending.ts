// SQL's transactions. Their statements' changes are held back as steps, which are played over the committed catalog:
// for each later statement of theirs, and for good by COMMIT. A step that no longer fits throws a conflict.
import * as z from "zod/mini";
import { limitExceeded } from "../errors/codes/compile.ts";
import { transactionExpired } from "../errors/codes/store.ts";
import type { FileVersion } from "../volume/volume.ts";
import { catalogChangeSchema } from "./change.ts";
import { CatalogEditor, type CatalogSnapshot } from "./editor.ts";
import { hasSnapshot, undoSchema } from "./snapshots.ts";
import { heldFiles } from "./table.ts";
import { tableWriteSchema } from "./transaction.ts";

const idleHours = 24;
const maxSteps = 10_000;
const maxExpired = 1000;
const maxSnapshots = 1000;

const stepSchema = z.object({
  time: z.number(),
  /** How many savepoints had been set before it. */
  mark: z.int(),
  /** What `now()` gives in the transaction. */
  began: z.optional(z.number()),
  catalogChanges: z.array(catalogChangeSchema),
  tableWrites: z.array(tableWriteSchema),
});
export type Step = z.infer<typeof stepSchema>;

export const pendingSchema = z.object({
  id: z.string(),
  /** Empty once it has expired. It is still listed then, so that its COMMIT fails. */
  steps: z.array(stepSchema),
  /** Set where it reads from a snapshot. Those are listed in the order in which they were taken. */
  undo: z.optional(undoSchema),
});
export type Pending = z.infer<typeof pendingSchema>;

export function isIdle({ steps }: Pending, now: number): boolean {
  return (steps.at(-1)?.time ?? Infinity) + idleHours * 3_600_000 <= now;
}

export function stepsOf({ pending }: Pick<CatalogSnapshot, "pending">, id: string): readonly Step[] {
  const steps = pending.find((each) => each.id === id)?.steps;
  if (steps?.length === 0) throw transactionExpired(idleHours);
  return steps ?? [];
}

export function played(
  catalog: CatalogSnapshot,
  steps: readonly Omit<Step, "mark">[],
  retire: (files: readonly FileVersion[]) => void = () => undefined,
): CatalogSnapshot {
  return steps.reduce((before, { time, catalogChanges, tableWrites }) => {
    const editor = new CatalogEditor(before, time, catalog);
    for (const change of catalogChanges) editor.apply(change);
    for (const write of tableWrites) editor.write(write);
    retire(editor.retired);
    const { tables, objects, trash, pending } = editor;
    return { tables, objects, trash, pending };
  }, catalog);
}

export function filesOfSteps(steps: readonly Step[]): FileVersion[] {
  return steps.flatMap(({ tableWrites }) => tableWrites.flatMap(heldFiles));
}

export function withSteps({ pending }: CatalogSnapshot, id: string, steps: readonly Step[]): Pending[] {
  if (steps.length > maxSteps) throw limitExceeded("the number of changes in a transaction", maxSteps);
  if (steps.length === 0) return pending.filter((each) => each.id !== id);
  const all = pending.some((each) => each.id === id) ? pending : [...pending, { id, steps: [] }];
  return all.map((each) => (each.id === id ? { ...each, steps: [...steps] } : each));
}

/** Its step changes nothing. It lies before every savepoint, and tells when the transaction was last used. */
export function withSnapshot(catalog: CatalogSnapshot, id: string, step: Step, reader?: string): readonly Pending[] {
  const { pending } = catalog;
  if (hasSnapshot(catalog, id)) return pending;
  if (pending.filter(({ undo }) => undo).length >= maxSnapshots)
    throw limitExceeded("the number of open REPEATABLE READ transactions", maxSnapshots);
  const own = { id, steps: [...stepsOf(catalog, id), step], undo: { reader, tables: [], objects: [], kept: [] } };
  return [...pending.filter((each) => each.id !== id), own];
}

export function holdsChanges({ steps }: Pending): boolean {
  return steps.some(({ catalogChanges, tableWrites }) => catalogChanges.length + tableWrites.length > 0);
}

export function withoutIdle({ pending }: CatalogSnapshot, now: number): Pending[] {
  const all = pending.map((each) => (isIdle(each, now) ? { id: each.id, steps: [] } : each));
  const forgotten = new Set(all.filter(({ steps }) => steps.length === 0).slice(0, -maxExpired));
  return all.filter((each) => !forgotten.has(each));
}
