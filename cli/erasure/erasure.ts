// An erasure is ordinary jobs between two purges. Each step may be repeated, so one that is killed is simply run again.
import { randomUUID } from "node:crypto";
import type { ErasedTable } from "#lib/catalog/change.ts";
import { filesByPartition } from "#lib/catalog/editor.ts";
import { isAmong } from "#lib/catalog/erasure.ts";
import { logKeyOf } from "#lib/catalog/keyed/key.ts";
import { localName } from "#lib/catalog/names.ts";
import { partitionKey, type Table } from "#lib/catalog/table.ts";
import { hideValuesSetting, type PurgeOutcome, type PurgeRequest, subjectsFolder } from "#lib/cluster/erasure.ts";
import { present } from "#lib/errors/assert.ts";
import { commitConflict } from "#lib/errors/codes/store.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { counted } from "#lib/text/amounts.ts";
import type { Field } from "#lib/types/data-type.ts";
import { exactType, fullName, text } from "#services/compiler/dump/spelling.ts";
import type { Engine } from "../engine.ts";
import { mentioning } from "./mentions.ts";
import type { ErasureRecord, Target } from "./record.ts";
import type { Site } from "./site.ts";
import { type ChosenStreams, chooseStreams } from "./streams.ts";
import { type Subjects, valueIn, valuesFor } from "./subjects.ts";
import { type ChosenTables, chooseTables, columnAmong, requireColumn } from "./tables.ts";
import { findUnreached } from "./unreached.ts";

export interface ErasureRequest {
  readonly column: string;
  readonly subjects: Subjects;
  readonly tables: readonly string[];
  readonly streams: readonly string[];
  readonly graceMs: number;
  readonly isDryRun: boolean;
}

export interface ErasureMeans {
  readonly site: Site;
  readonly engine: Engine;
  readonly signal?: AbortSignal | undefined;
  /** Told before anything is deleted. */
  announce(targets: readonly Target[]): void;
}

/** The subjects as values of one type, and the file that jobs read them from. */
interface List {
  readonly path: string;
  readonly values: ReadonlySet<string>;
}

/** A target whose rows are looked for. */
interface Searched {
  readonly target: Target;
  /** As SQL names it. */
  readonly source: string;
  readonly field: Field;
  readonly list: List;
  /** Unset for a materialized view. */
  erase?(searched: Searched): Promise<void>;
}

function subjectsRows({ source, field: { name, type }, list }: Searched): string {
  const subject = `CAST(subject AS ${type.kind === "text" ? "text" : exactType(type)})`;
  return `FROM ${source} AS erased WHERE erased.${quoteName(name)} IN (SELECT ${subject} FROM ${text(list.path)} AS subjects)`;
}

class Erasure {
  private readonly id = randomUUID();
  private readonly lists = new Map<string, List>();
  private readonly searched: Searched[];
  private readonly targets: Target[];

  /** Checks every subject against every column, and changes nothing. */
  constructor(
    private readonly request: ErasureRequest,
    private readonly means: ErasureMeans,
    private readonly tables: ChosenTables,
    private readonly streams: ChosenStreams,
  ) {
    const search = (target: Target, source: string, fields: readonly Field[]): Searched => {
      const field = requireColumn(fields, request.column, target.name);
      return { target, source, field, list: this.listFor(field, target.name) };
    };
    const filled = tables.named.filter(({ view }) => view?.isPopulated ?? true);
    this.searched = [
      ...filled.map((table): Searched => {
        const found = search(
          { kind: table.view ? "materialized view" : "table", name: table.name },
          fullName(table),
          table.columns,
        );
        return table.view ? found : { ...found, erase: (searched) => this.deleteRows(searched) };
      }),
      ...streams.streams.map(
        (stream): Searched => ({
          ...search({ kind: "stream", name: stream.path }, text(stream.path), stream.fields),
          erase: async (searched) => {
            if (searched.target.rows) await this.run(`DELETE ${subjectsRows(searched)}`);
          },
        }),
      ),
    ];
    const uncounted = (kind: Target["kind"], some: readonly Table[]): Target[] =>
      some.map(({ name }) => ({ kind, name }));
    this.targets = [
      ...this.searched.map(({ target }) => target),
      ...uncounted("referring table", tables.following),
      ...uncounted(
        "materialized view",
        tables.views.filter((view) => !filled.includes(view)),
      ),
      ...uncounted("dropped table", tables.dropped),
    ];
  }

  async carryOut(): Promise<ErasureRecord> {
    const { id, request, targets, tables, streams } = this;
    const { site } = this.means;
    const notReached = await findUnreached(site, request.column, tables.all, streams);
    let outcome: Pick<ErasureRecord, "purged" | "goneBy"> & { isCollectionHeld?: boolean };
    try {
      await this.upload();
      for (const each of this.searched) Object.assign(each.target, await this.count(each));
      outcome = request.isDryRun ? await this.foresee() : await this.erase();
    } catch (error) {
      await this.purge("fail").catch(() => undefined);
      throw error;
    }
    const { purged, goneBy, isCollectionHeld } = outcome;
    if (isCollectionHeld)
      notReached.unshift({ what: "ALL OLD COPIES, while the operator holds garbage collection", names: [] });
    return {
      ...{ version: 1, id, time: new Date().toISOString(), place: site.files.describe("/"), dryRun: request.isDryRun },
      ...{ column: request.column, subjects: request.subjects.lines.size, targets, purged, goneBy, notReached },
    };
  }

  private async foresee(): Promise<Pick<ErasureRecord, "purged" | "goneBy">> {
    const { site } = this.means;
    await this.purge("dry-run");
    const [{ trash }, paths] = [await site.catalog(), new Set(this.streams.paths)];
    const ofTables = trash.filter(({ table }) => isAmong(this.tables.all, table));
    const ofFiles = (await site.files.listTrash()).filter(({ path }) => paths.has(path));
    return {
      purged: { trash: ofTables.length + ofFiles.length, jobRecords: (await this.findRecords()).length },
      goneBy: undefined,
    };
  }

  private async erase(): Promise<Pick<ErasureRecord, "purged" | "goneBy"> & { isCollectionHeld: boolean }> {
    const { tables, streams, means } = this;
    means.announce(this.targets);
    // First, so that no RESTORE or COMMIT can bring rows back after they are deleted.
    // What is only in the trash stays until the end, so that a run after a kill still knows its name.
    const first = await this.purge("begin", {
      tables: tables.all.filter((table) => !tables.dropped.includes(table)).map(({ id, name }) => ({ id, name })),
      paths: streams.streams.map(({ path }) => path),
    });
    try {
      for (const each of this.searched) await each.erase?.(each);
      for (const table of tables.all)
        if (logKeyOf(table) && !tables.dropped.includes(table)) await this.purgeDeadRows(table);
      // Also where no row was found: an earlier run may have been killed just here.
      for (const table of tables.views)
        if (table.view?.isPopulated) await this.run(`REFRESH MATERIALIZED VIEW ${fullName(table)}`);
      for (const each of this.searched) if (each.target.rows) each.target.remaining = (await this.count(each)).rows;
      const jobs = await this.findRecords();
      const last = await this.purge("end", {
        tables: await this.withEmptiedPartitions(),
        paths: [...streams.paths],
        jobs,
      });
      return {
        purged: {
          trash: first.trash + last.trash,
          jobRecords: jobs.length,
          transactions: first.transactions + last.transactions,
        },
        goneBy: new Date(last.deadline + means.site.sweepMs).toISOString(),
        isCollectionHeld: last.isCollectionHeld,
      };
    } catch (thrown) {
      const error = toOrreryError(thrown);
      const advice =
        error.code === "FOREIGN_KEY_VIOLATED" ? "name that table too, or delete its rows first" : error.hint;
      throw error.hinting(`${advice ? `${advice}. ` : ""}The erasure is NOT complete: run it again`);
    }
  }

  private listFor(field: Field, where: string): List {
    const key = JSON.stringify(field.type);
    const path = `${subjectsFolder}/${this.id}/${this.lists.size}.json`;
    const list = this.lists.get(key) ?? { path, values: valuesFor(field, where, this.request.subjects) };
    this.lists.set(key, list);
    return list;
  }

  private async upload(): Promise<void> {
    const { site, signal } = this.means;
    for (const { path, values } of this.lists.values()) {
      // An empty file would have no column.
      const lines = Array.from(values.size > 0 ? values : [null], (subject) => `${JSON.stringify({ subject })}\n`);
      await site.files.write(path, [Buffer.from(lines.join(""))], { lifetimeMs: site.listLifetimeMs, signal });
    }
  }

  private async count(searched: Searched): Promise<{ rows: number; subjects: number }> {
    const counts = `count(*), count(DISTINCT erased.${quoteName(searched.field.name)})`;
    const [rows, subjects] = await this.run(`SELECT ${counts} ${subjectsRows(searched)}`);
    return { rows: present(rows), subjects: present(subjects) };
  }

  /** A keyed table's DELETE only adds tombstones, and its replaced rows may be a subject's too. */
  private async purgeDeadRows({ id }: Table): Promise<void> {
    const table = (await this.means.site.catalog()).tables.find((each) => each.id === id);
    if (table?.files.some(({ tombstones }) => tombstones)) await this.run(`VACUUM (PURGE) ${fullName(table)}`);
  }

  private async deleteRows(searched: Searched): Promise<void> {
    const [rows] = await this.run(
      `WITH gone AS (DELETE ${subjectsRows(searched)} RETURNING 1) SELECT count(*) FROM gone`,
    );
    searched.target.rows = present(rows);
  }

  /** Gives the numbers in its first row. */
  private async run(script: string): Promise<number[]> {
    const { engine, signal } = this.means;
    const [statement] = await engine.parse({ name: `erasure ${this.id}`, text: script }, "sql");
    const report = await engine.run(present(statement), { signal, settings: { [hideValuesSetting]: "on" } });
    try {
      for await (const [row = []] of report.results[0]?.rows() ?? []) return row.map(Number);
      return [];
    } finally {
      report.release();
    }
  }

  /** A partition that is named after a subject would stay listed, empty. */
  private async withEmptiedPartitions(): Promise<ErasedTable[]> {
    const current = new Map((await this.means.site.catalog()).tables.map((table) => [table.id, table]));
    const restored = this.tables.dropped.find(({ id }) => current.has(id));
    if (restored) throw commitConflict(restored.name, "restored");
    return this.tables.all.map(({ id, name }) => {
      const table = current.get(id);
      const column = table && columnAmong(table.columns, this.request.column);
      const position = table?.partitionedBy?.indexOf(column?.id ?? -1) ?? -1;
      const list = column && this.lists.get(JSON.stringify(column.type));
      if (!table?.partitions || !column || !list || position < 0) return { id, name };
      const filled = filesByPartition(table);
      const at = table.partitions.flatMap((partition, index) => {
        const given = partition[position];
        const value =
          given && valueIn(column.type, column.type.kind === "decimal" ? given.replace(/\.0+$/, "") : given);
        return value && list.values.has(value) && !filled.has(partitionKey(partition)) ? index : [];
      });
      return { id, name: table.name, partitions: at.length > 0 ? { at, of: table.partitions.length } : undefined };
    });
  }

  private findRecords(): Promise<string[]> {
    const { request, tables, streams, means } = this;
    const spellings = [request.subjects.lines.keys(), ...Array.from(this.lists.values(), ({ values }) => values)];
    const test = mentioning(new Set(spellings.flatMap((some) => [...some])), [
      ...tables.all.map(localName),
      ...streams.paths,
    ]);
    return means.site.findRecords(test, means.signal);
  }

  private purge(step: PurgeRequest["step"], what: Partial<PurgeRequest> = {}): Promise<PurgeOutcome> {
    const { id, request, targets, means } = this;
    const places = targets.map(({ name, rows }) => (rows === undefined ? name : `${name} (${counted(rows, "row")})`));
    const records = what.jobs ? `, with ${counted(what.jobs.length, "job record")},` : "";
    const summary = `${counted(request.subjects.lines.size, "subject")} by ${request.column}${records} in ${places.join(", ")}`;
    const nothing = { tables: [], paths: [], jobs: [] };
    return means.site.purge({ id, step, summary, graceMs: request.graceMs, ...nothing, ...what }, means.signal);
  }
}

export async function runErasure(request: ErasureRequest, means: ErasureMeans): Promise<ErasureRecord> {
  const tables = chooseTables(request.tables, request.column, await means.site.catalog());
  const streams = await chooseStreams(request.streams, request.column, means.site);
  return new Erasure(request, means, tables, streams).carryOut();
}
