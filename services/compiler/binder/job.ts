import { defaultHome } from "#lib/catalog/names.ts";
import type { Source } from "#lib/errors/source.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import type { Field } from "#lib/types/data-type.ts";
import { stylesOf } from "#lib/types/styles.ts";
import { inSessionOf } from "../functions/core/session.ts";
import type { Library } from "../functions/library.ts";
import { JobModules } from "../modules/job-modules.ts";
import { Ids, type Sink } from "../plan/program.ts";
import type { Query } from "../syntax/ast.ts";
import { CatalogDraft } from "./catalog/draft.ts";
import { type Binding, type Names, rootContext, type Surroundings } from "./context.ts";
import { bindQuery } from "./query.ts";
import type { Relation } from "./scope.ts";
import { resolveSources } from "./sources.ts";

export interface Write {
  readonly sink: Sink;
  readonly output: JobOutput;
}

export function emptyScope(): Names {
  return {
    variables: new Map(),
    typeAliases: new Map(),
    rowsets: new Map(),
    placeholders: new Map(),
    declared: new Map(),
    exports: [],
    sources: new Map(),
    rowCounts: new Map(),
    named: new Map(),
    facts: new Map(),
  };
}

export function startBinding(
  library: Library,
  surroundings: Surroundings,
  { began, now }: { began: Date; now: Date },
  script: Source,
): Binding {
  const read = (time: Date): string => {
    surroundings.onFleeting?.();
    return time.toISOString().replace("T", " ").replace("Z", "");
  };
  const binding: Binding = {
    library: inSessionOf(library, () => binding),
    surroundings,
    clock: {
      get now() {
        return read(began);
      },
      get statementNow() {
        return read(now);
      },
    },
    timeZone: "UTC",
    ids: new Ids(),
    jobName: script.name,
    catalog: new CatalogDraft(surroundings.catalog),
    shared: [],
    writes: [],
    targets: new Set(),
    warnings: [],
    parameterTypes: [],
    system: {},
    tally: { calls: 0, counterCalls: 0 },
    script,
    modules: new JobModules(script, surroundings.workspace.volume),
    home: defaultHome,
    settings: surroundings.settings ?? {},
    openViews: [],
    depth: 0,
    outer: undefined,
    ...emptyScope(),
  };
  return binding;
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

export function returnRows(relation: Relation, { writes, timeZone, settings }: Binding): void {
  const output = {
    format: { kind: "result", timeZone, styles: stylesOf(settings) },
    fields: fieldsOf(relation),
    target: { kind: "result" },
  } as const;
  writes.push({ sink: sinkOf(relation), output });
}
