import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import type { Home } from "#lib/catalog/names.ts";
import type { Bound } from "#lib/catalog/object.ts";
import type { JobFacts } from "#lib/cluster/compiler-api.ts";
import type { Argument } from "#lib/cluster/job.ts";
import { Connectors } from "#lib/connectors/connectors.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Source, Span } from "#lib/errors/source.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { Settings } from "#lib/session/settings.ts";
import type { DataType } from "#lib/types/data-type.ts";
import type { Evaluator } from "../emit/evaluate.ts";
import type { CallContext, Library, SessionFacts } from "../functions/library.ts";
import type { JobModules } from "../modules/job-modules.ts";
import type { Expr } from "../plan/expr.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import type { Ids, SharedRowset } from "../plan/program.ts";
import type { Declare, Expression, Name, Node } from "../syntax/ast.ts";
import type { ModuleReference } from "../syntax/user-code.ts";
import type { CatalogDraft } from "./catalog/draft.ts";
import type { Write } from "./job.ts";
import type { Relation, Scope } from "./scope.ts";
import type { Found } from "./script/definitions.ts";

/** What a job is compiled against. */
export interface Surroundings {
  readonly catalog: CatalogSnapshot;
  /** Without the open transaction's own changes. Unset, there are none. */
  readonly committed?: CatalogSnapshot | undefined;
  readonly workspace: Workspace;
  readonly connectors?: Connectors | undefined;
  readonly job?: JobFacts | undefined;
  readonly settings?: Settings | undefined;
  readonly arguments?: readonly Argument[] | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onFleeting?: Evaluator["onFleeting"];
  /** Set to learn which part of the script each plan comes from. */
  readonly places?: Map<Plan, Span> | undefined;
}

/** A common table or rowset variable. */
export interface NamedRowset {
  readonly name: Name;
  /** A new use, whose columns clash with no other's. */
  use(): Relation;
}

/** Files to scan, with the names that the script sees their columns by. */
export interface ResolvedSource
  extends Pick<Scan, "name" | "source" | "clustering" | "runs" | "analysis" | "indexes" | "feed"> {
  readonly columns: readonly { readonly name: string; readonly field: number }[];
}

/** The names of a script, or of one call of a view or routine. */
export interface Names {
  /** Constants: SCOPE's variables and SQL's parameters. */
  readonly variables: Map<string, Expr & { readonly nullable?: boolean | undefined }>;
  /** `USING Alias = Some.Type;`, from the alias to the dotted name of a type or namespace. */
  readonly typeAliases: Map<string, string>;
  /** SCOPE's rowset variables, in their current meaning. */
  readonly rowsets: Map<string, NamedRowset>;
  /** The values of `@@name@@`. */
  readonly placeholders: Map<string, Expr>;
  /** What DECLARE FUNCTION and its like have defined. */
  readonly declared: Map<string, Found>;
  readonly exports: (Declare | ModuleReference | { readonly kind: "export-rowset"; readonly rowset: NamedRowset })[];
  /** These four needed I/O to find out. They are settled before each statement, so that binding itself need not wait. */
  readonly sources: Map<Node, ResolvedSource>;
  readonly rowCounts: Map<Expression, bigint | undefined>;
  readonly named: Map<Node, NamedRowset>;
  readonly facts: Map<Node, Expr>;
}

/** Those of pg_catalog, which are loaded for a query that seems to need them. */
export interface SystemFunctions {
  call(name: string, args: readonly Expr[]): Expr | undefined;
  /** To `regclass` or its like. */
  cast(value: Expr, type: string): Expr;
}

/** The state of binding one job, as the text at hand sees it. */
export interface Binding extends CallContext, Names {
  readonly library: Library;
  readonly ids: Ids;
  readonly surroundings: Surroundings;
  readonly jobName: string;
  readonly catalog: CatalogDraft;
  readonly shared: SharedRowset[];
  /** Those of files and results. The catalog has the tables'. */
  readonly writes: Write[];
  /** Where OUTPUTs go, as JSON. */
  readonly targets: Set<string>;
  readonly warnings: string[];
  readonly parameterTypes: (DataType | null)[];
  readonly system: { functions?: SystemFunctions };
  readonly tally: { calls: number; counterCalls: number };

  readonly script: Source;
  readonly modules: JobModules;
  timeZone: string;
  /** Where USE has led. */
  home: Home;
  /** In SQL, where a name without a schema is looked for. */
  path?: readonly Home[] | undefined;
  settings: Settings;
  session?: SessionFacts;
  /** In a view of SQL's, gathers the names of the tables and views that it uses. */
  readonly uses?: Set<string> | undefined;
  /** In a view of SQL's, what has been renamed since it was made, and what learns how its text names each table. */
  readonly renamed?: Bound["renamed"];
  readonly spellings?: Map<string, string> | undefined;
  /** Set where a query is bound only to learn its meaning. */
  readonly isDryRun?: boolean;
  /** The views of SQL's that enclose it. */
  readonly openViews: readonly string[];
  /** Set once its body has reached RETURN. */
  hasReturned?: boolean;
  /** How many calls enclose it. */
  readonly depth: number;
  /** Where DECLARE defined it. */
  readonly outer: Binding | undefined;
}

export interface QueryContext {
  readonly binding: Binding;
  readonly outer: Scope | undefined;
  /** Innermost last. */
  readonly commonTables: readonly NamedRowset[];
}

export function connectorsOf({ surroundings }: Binding): Connectors {
  return surroundings.connectors ?? new Connectors(async () => []);
}

export function rootContext(binding: Binding): QueryContext {
  return { binding, outer: undefined, commonTables: [] };
}

/** Notes where a relation was written, unless that is in the text of a view or routine. */
export function writtenAt(
  span: Span,
  relation: Relation,
  { surroundings: { places }, depth, openViews }: Binding,
): Relation {
  if (places && depth === 0 && openViews.length === 0 && !places.has(relation.plan)) places.set(relation.plan, span);
  return relation;
}

function pointed(error: unknown, span: Span): unknown {
  return error instanceof OrreryError ? error.at(span) : error;
}

/** Points errors that have no position yet at `span`. */
export function blaming<T>(span: Span, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw pointed(error, span);
  }
}

export async function blamingAsync<T>(span: Span, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw pointed(error, span);
  }
}
