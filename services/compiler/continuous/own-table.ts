// The table that holds a continuous job's progress and open windows, and the proof that it is this job's.
import { hash, randomUUID } from "node:crypto";
import { localName, schemaName } from "#lib/catalog/names.ts";
import { continuousHome as home, ownTableOf, type Progress, progressFormat } from "#lib/catalog/progress.ts";
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { cannotResume } from "#lib/errors/codes/continuous.ts";
import { storeTooNew } from "#lib/errors/codes/store.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import type { Binding } from "../binder/context.ts";
import type { Column } from "../plan/expr.ts";

export function startOver(job: string): string {
  return `to start over, empty its outputs and run DROP TABLE ${home.schema}.${quoteName(job)}`;
}

export function signatureOf(parts: Readonly<Record<string, unknown>>): Progress["signature"] {
  return Object.fromEntries(
    Object.entries(parts).map(([what, value]) => [what, hash("sha1", JSON.stringify(value), "base64url")]),
  );
}

const differing = (signature: Progress["signature"], stored: Progress): string | undefined =>
  Object.keys(signature).find((what) => signature[what] !== stored.signature[what]);

/** Undefined before the first step. */
export function findOwnTable(job: string, signature: Progress["signature"], { catalog }: Binding): Table | undefined {
  const table = catalog.tables.get(ownTableOf(job).name);
  if (!table) {
    const twin = [...catalog.tables.values()].find(
      ({ progress, owner }) => progress && !owner && !differing(signature, progress),
    );
    if (!twin) return undefined;
    throw cannotResume(
      job,
      `the job "${localName(twin)}" has the same script, and every row would count twice`,
    ).hinting(`run it with --name ${localName(twin)}`);
  }
  const { progress } = table;
  if (!progress)
    throw cannotResume(job, `the table ${table.name} is not a continuous job's`).hinting("choose another --name");
  if (progress.format > progressFormat)
    throw storeTooNew(`the progress of "${job}"`, progress.format, progressFormat).hinting("upgrade Orrery");
  const changed = differing(signature, progress);
  if (changed) throw cannotResume(job, `${changed} changed since its first step`).hinting(startOver(job));
  return table;
}

export function createOwnTable(job: string, like: readonly Column[], { catalog, clock }: Binding): Table {
  const created = clock.now;
  if (!catalog.hasSchema(home)) {
    const object = { id: randomUUID(), kind: "schema", name: schemaName(home), home, created } as const;
    catalog.change({ kind: "create", object, ifPresent: "keep" });
  }
  const columns = like.map(({ name, type }, id) => ({
    id,
    name: `${id + 1} ${name}`,
    type: type.kind === "null" ? types.text : type,
    nullable: true,
  }));
  const table = { id: randomUUID(), ...ownTableOf(job), created, columns, comment: "A continuous job's progress" };
  catalog.change({ kind: "create-table", table, ifNotExists: false });
  return present(catalog.tables.get(table.name));
}
