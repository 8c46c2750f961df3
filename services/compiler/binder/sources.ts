// All that binding needs from outside the script: tables, files, and the values of constant clauses.

import { clusteringOf, storedFields, type Table } from "#lib/catalog/table.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { types } from "#lib/types/data-type.ts";
import { matchLocation } from "../files/file-set.ts";
import { largestRowCount } from "../plan/plan.ts";
import { type Expression, type Name, type Query, walkSyntax } from "../syntax/ast.ts";
import { evaluateConstant } from "./constants.ts";
import { type Binding, blamingAsync, type ResolvedSource } from "./context.ts";
import { inOrder, resolveExtract, resolveLocation, resolveStreamPath } from "./extract.ts";
import { matchName } from "./scope.ts";

export async function resolveSources(query: Query, binding: Binding): Promise<void> {
  const tasks: (() => Promise<unknown>)[] = [];
  walkSyntax(query, (node) => {
    const resolve = (find: () => Promise<ResolvedSource>): void => {
      tasks.push(async () => binding.sources.set(node, await blamingAsync(node.span, find)));
    };
    if (node.kind === "extract") resolve(() => resolveExtract(node, binding));
    else if (node.kind === "file") resolve(() => resolveLocation(node.location, binding));
    else if (node.kind === "stream") resolve(() => resolveStreamPath(node.path, binding));
    else if (node.kind === "table") {
      const table = findTable(node.name, binding);
      if (table) resolve(() => resolveTable(table, binding));
    } else if (node.kind === "query") {
      for (const clause of [node.limit, node.offset]) {
        if (clause) tasks.push(async () => binding.rowCounts.set(clause, await rowCount(clause, binding)));
      }
    }
  });
  // In the script's order, so that the first mistake is the one reported.
  for (const task of tasks) await task();
}

export function findTable(name: Name, { surroundings: { catalog } }: Binding): Table | undefined {
  return catalog.get(name.text) ?? matchName([...catalog.values()], (table) => table.name, name)[0];
}

export function unknownTable(name: Name, binding: Binding, otherNames: readonly string[] = []): OrreryError {
  const candidates = [...otherNames, ...binding.rowsets.keys(), ...binding.surroundings.catalog.keys()];
  if (binding.variables.has(name.text) && name.text.startsWith("@"))
    return invalidQuery(`${name.text} is a value, not a rowset`).at(name.span);
  const pathHint =
    /[./]/.test(name.text) && binding.library.dialect === "sql" ? "a file's path goes in single quotes" : undefined;
  return unknownName(name.text.startsWith("@") ? "rowset" : "table", name.text)
    .at(name.span)
    .hinting(didYouMean(name.text, candidates) ?? pathHint);
}

async function rowCount(clause: Expression, binding: Binding): Promise<bigint | undefined> {
  const { value } = await evaluateConstant(clause, "a number of rows", types.int64, binding);
  if (value?.startsWith("-")) throw invalidQuery("a number of rows cannot be negative").at(clause.span);
  if (value === null) return undefined;
  return BigInt(value) < largestRowCount ? BigInt(value) : largestRowCount;
}

async function resolveTable({ name, external, ...table }: Table, { surroundings }: Binding): Promise<ResolvedSource> {
  const columns = inOrder(table.columns);
  if (external) {
    const files = await matchLocation(surroundings.workspace.volume, external.location);
    const fields = table.columns.map(({ name, type, nullable }) => ({ name, type, nullable }));
    return { name, columns, source: { format: external.format, fields, virtualFields: [], files } };
  }
  const clustering = clusteringOf({ name, ...table });
  const files = table.files.map(({ path, size, version, rows, run }) => ({
    path,
    size,
    version,
    virtualValues: [],
    ...(run && { sections: [{ from: 0, to: rows, start: 0, end: size, partition: run.bucket }] }),
  }));
  const isAlike = table.files.every(({ run }) => run?.hashVersion === clustering?.partitioning?.hashVersion);
  return {
    name,
    columns,
    clustering: clustering && (isAlike ? clustering : { sortedBy: clustering.sortedBy }),
    runs: Object.fromEntries(table.files.flatMap(({ path, run }) => (run ? [[path, run]] : []))),
    source: {
      format: { kind: "parquet", internal: true },
      fields: storedFields({ name, ...table }),
      virtualFields: [],
      files,
    },
  };
}
