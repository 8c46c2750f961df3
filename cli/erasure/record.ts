// What an erasure says of itself. It holds no subject, and no hash of one.
import { counted } from "#lib/text/amounts.ts";

export interface Target {
  readonly kind: "table" | "materialized view" | "stream" | "referring table" | "dropped table";
  readonly name: string;
  /** The subjects' rows, and how many subjects had any. Unset where they are not counted. */
  rows?: number;
  subjects?: number;
  /** Those that were there again afterwards. */
  remaining?: number;
}

export interface Unreached {
  readonly what: string;
  readonly names: readonly string[];
}

export interface ErasureRecord {
  readonly version: 1;
  readonly id: string;
  readonly time: string;
  readonly place: string;
  readonly dryRun: boolean;
  readonly column: string;
  readonly subjects: number;
  readonly targets: readonly Target[];
  /** A dry run cannot tell the transactions. */
  readonly purged: { readonly trash: number; readonly jobRecords: number; readonly transactions?: number };
  /** When the last old copy is off the disks, at the latest. */
  readonly goneBy: string | undefined;
  readonly notReached: readonly Unreached[];
}

const shownNames = 20;

const uncounted: Partial<Record<Target["kind"], string>> = {
  "materialized view": "refreshed",
  "referring table": "follows by its foreign key",
  "dropped table": "purged from the trash",
};

export function targetLines(targets: readonly Target[]): string[] {
  return targets.map(({ kind, name, rows, subjects = 0, remaining }) => {
    const found = rows === undefined ? uncounted[kind] : `${counted(rows, "row")} of ${counted(subjects, "subject")}`;
    return `  ${kind} ${name}: ${found}${remaining ? `; ${counted(remaining, "row")} STILL THERE` : ""}`;
  });
}

function listed(names: readonly string[]): string {
  const rest = names.length > shownNames ? ` and ${names.length - shownNames} more` : "";
  return names.length > 0 ? `: ${names.slice(0, shownNames).join(", ")}${rest}` : "";
}

export function describeRecord(record: ErasureRecord): string[] {
  const { id, time, place, dryRun, column, subjects, targets, purged, goneBy, notReached } = record;
  const trash = `${counted(purged.trash, "entry", "entries")} of the trash and ${counted(purged.jobRecords, "job record")}`;
  return [
    `${dryRun ? "Dry run" : "Erasure"} ${id} in ${place}, at ${time}`,
    `${counted(subjects, "subject")}, by the column ${column}`,
    dryRun ? "Would erase from" : "Erased from",
    ...targetLines(targets),
    ...(dryRun
      ? [`Would purge ${trash}, and roll back the transactions that hold old rows`]
      : [
          `Purged ${trash}, and rolled back ${counted(purged.transactions ?? 0, "open transaction")}`,
          `Old copies are gone by ${goneBy}`,
        ]),
    "Not reached",
    ...notReached.map(({ what, names }) => `  ${what}${listed(names)}`),
  ];
}
