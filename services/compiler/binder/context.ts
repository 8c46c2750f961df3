import type { CatalogSnapshot } from "#lib/catalog/table.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { CallContext, Library } from "../functions/library.ts";
import type { JobModules } from "../modules/job-modules.ts";
import type { Expr } from "../plan/expr.ts";
import type { Scan } from "../plan/plan.ts";
import type { Ids, SharedRowset } from "../plan/program.ts";
import type { Expression, Name, Node } from "../syntax/ast.ts";
import type { Relation, Scope } from "./scope.ts";

/** What a job is compiled against. */
export interface Surroundings {
  readonly catalog: CatalogSnapshot;
  readonly workspace: Workspace;
  readonly signal?: AbortSignal | undefined;
}

/** A common table or rowset variable. */
export interface NamedRowset {
  readonly name: Name;
  /** A new use, whose columns clash with no other's. */
  use(): Relation;
}

/** Files to scan, with the names that the script sees their columns by. */
export interface ResolvedSource extends Pick<Scan, "name" | "source" | "clustering" | "runs"> {
  readonly columns: readonly { readonly name: string; readonly field: number }[];
}

/** The state of binding one job. */
export interface Binding extends CallContext {
  readonly library: Library;
  readonly ids: Ids;
  readonly surroundings: Surroundings;
  /** Constants: SCOPE's variables and SQL's parameters. */
  readonly variables: Map<string, Expr>;
  /** `USING Alias = Some.Type;`, from the alias to the dotted name of a type or namespace. */
  readonly typeAliases: Map<string, string>;
  /** SCOPE's rowset variables, in their current meaning. */
  readonly rowsets: Map<string, NamedRowset>;
  readonly shared: SharedRowset[];
  readonly modules: JobModules;
  /** What needed I/O to find out, settled before each statement so that binding itself need not wait. */
  readonly sources: Map<Node, ResolvedSource>;
  readonly rowCounts: Map<Expression, bigint | undefined>;
}

export interface QueryContext {
  readonly binding: Binding;
  readonly outer: Scope | undefined;
  /** Innermost last. */
  readonly commonTables: readonly NamedRowset[];
}

export function rootContext(binding: Binding): QueryContext {
  return { binding, outer: undefined, commonTables: [] };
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
