import type { CatalogChange } from "#lib/catalog/table.ts";
import type { Source } from "#lib/errors/source.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import type { Field } from "#lib/types/data-type.ts";
import type { Library } from "../functions/library.ts";
import { JobModules } from "../modules/job-modules.ts";
import { Ids, type Sink } from "../plan/program.ts";
import type { Query } from "../syntax/ast.ts";
import { type Binding, rootContext, type Surroundings } from "./context.ts";
import { bindQuery } from "./query.ts";
import type { Relation } from "./scope.ts";
import { resolveSources } from "./sources.ts";

export interface Write {
  readonly sink: Sink;
  readonly output: JobOutput;
}

/** What a script or statement does. */
export interface Effects {
  readonly writes: readonly Write[];
  readonly catalogChanges: readonly CatalogChange[];
}

export function startBinding(library: Library, surroundings: Surroundings, now: Date, script: Source): Binding {
  return {
    library,
    surroundings,
    now: now.toISOString().replace("T", " ").replace("Z", ""),
    ids: new Ids(),
    variables: new Map(),
    typeAliases: new Map(),
    rowsets: new Map(),
    shared: [],
    modules: new JobModules(script, surroundings.workspace.volume),
    sources: new Map(),
    rowCounts: new Map(),
  };
}

export async function bindRootQuery(query: Query, binding: Binding): Promise<Relation> {
  await resolveSources(query, binding);
  return bindQuery(query, rootContext(binding));
}

export function fieldsOf({ columns }: Relation): Field[] {
  return columns.map(({ name, column }) => ({ name, type: column.type, nullable: true }));
}

export function sinkOf({ plan, columns, order }: Relation): Sink {
  return { plan, columns: columns.map(({ column }) => column), order };
}
