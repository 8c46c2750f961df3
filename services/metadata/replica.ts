import * as z from "zod/mini";
import { catalogOf } from "#lib/catalog/editor.ts";
import { catalogObjectSchema } from "#lib/catalog/object.ts";
import { pendingSchema } from "#lib/catalog/pending.ts";
import { applyTransaction, type CatalogState, emptyCatalog } from "#lib/catalog/state.ts";
import { tableSchema } from "#lib/catalog/table.ts";
import { intentSchema, type Transaction, transactionSchema } from "#lib/catalog/transaction.ts";
import { trashedRowsSchema } from "#lib/catalog/trash.ts";
import { storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import type { LogEntry, SnapshotLog } from "#lib/log/log.ts";

/** Of records and snapshots. It must rise with any field that an older reader would be wrong to ignore. */
const formatVersion = 4;

const recordsPerSnapshot = 32;

const snapshotSchema = z.object({
  tables: z.array(tableSchema),
  objects: z.optional(z.array(catalogObjectSchema)),
  trash: z.optional(z.array(trashedRowsSchema)),
  pending: z.optional(z.array(pendingSchema)),
  retired: z.array(z.object({ path: z.string(), time: z.number() })),
  lastIntent: z.optional(z.extend(intentSchema, { job: z.string() })),
});

function encode(value: Transaction | z.infer<typeof snapshotSchema>): string {
  return `${JSON.stringify({ version: formatVersion, ...value })}\n`;
}

function decode<T>(schema: z.ZodMiniType<T>, { position, body }: LogEntry): T {
  const where = `record ${position} of the catalog`;
  const value = JSON.parse(body);
  if (value.version > formatVersion) throw storeTooNew(where, value.version, formatVersion).hinting("upgrade Orrery");
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw storeDamaged(where, `${parsed.error.issues[0]?.path.join(".")} is not as expected`);
  return parsed.data;
}

/** The catalog after some record. */
export interface CatalogView {
  readonly position: number;
  readonly state: CatalogState;
}

/** A copy of the catalog in memory, fed by the log. */
export class CatalogReplica {
  private view: CatalogView | undefined;

  constructor(private readonly log: SnapshotLog) {}

  /** The catalog with every transaction that was committed before the call. */
  async latest(): Promise<CatalogView> {
    let { position, state } = this.view ?? (await this.restore());
    for (const entry of await this.log.read(position)) {
      state = applyTransaction(state, decode(transactionSchema, entry));
      position = entry.position;
    }
    this.view = { position, state };
    return this.view;
  }

  async transactionsAfter(position: number): Promise<Transaction[]> {
    return (await this.log.read(position)).map((entry) => decode(transactionSchema, entry));
  }

  /** Commits a transaction directly after `base`. False if another came first; a conflict throws and writes nothing. */
  async propose(base: CatalogView, transaction: Transaction): Promise<boolean> {
    const entry = { position: base.position + 1, body: encode(transaction) };
    // Reading the record back first keeps out of the log whatever could not be replayed.
    const state = applyTransaction(base.state, decode(transactionSchema, entry));
    if (!(await this.log.append(entry))) return false;
    if (entry.position % recordsPerSnapshot === 0) {
      const [tables, objects] = [[...state.tables.values()], [...state.objects.values()]];
      const body = encode({
        ...state,
        tables,
        objects,
        trash: [...state.trash],
        pending: [...state.pending],
        retired: [...state.retired],
      });
      // The transaction stands whatever happens here, and a missed snapshot only slows the next start.
      await this.log.saveSnapshot({ position: entry.position, body }).catch(() => undefined);
    }
    return true;
  }

  private async restore(): Promise<CatalogView> {
    const entry = await this.log.loadSnapshot();
    if (!entry) return { position: 0, state: emptyCatalog };
    const { tables, objects, trash, pending, retired, lastIntent } = decode(snapshotSchema, entry);
    const state = { ...catalogOf(tables, objects, trash, pending), retired, lastIntent };
    return { position: entry.position, state };
  }
}
