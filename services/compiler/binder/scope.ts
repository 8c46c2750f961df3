import { ambiguousName, duplicateName, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { ColumnSet } from "../plan/columns.ts";
import type { Column, Literal } from "../plan/expr.ts";
import type { Plan, SortKey } from "../plan/plan.ts";
import type { Name } from "../syntax/ast.ts";
import type { Reductions } from "./reductions.ts";

export interface NamedColumn {
  readonly name: string;
  readonly column: Column;
  /** Whether C# would type it with a `?`, where that is known. */
  readonly nullable?: boolean | undefined;
  /** The literal that a SELECT wrote for it, if it did. */
  readonly written?: Literal | undefined;
  /** `*` leaves it out. */
  readonly unlisted?: boolean | undefined;
}

/** A bound query. */
export interface Relation {
  readonly plan: Plan;
  readonly columns: readonly NamedColumn[];
  /** The order that its ORDER BY asked for. Whoever uses the rows may keep it. */
  readonly order: readonly SortKey[];
  /** The order in which a function gave the rows. It is not worth a sort, except to what lists or counts them. */
  readonly arrival?: readonly SortKey[] | undefined;
  /** The names of those columns, for a table that has one. */
  readonly primaryKey?: readonly string[];
}

export function sequenceOf({ order, arrival = [] }: Pick<Relation, "order" | "arrival">): readonly SortKey[] {
  return order.length > 0 ? order : arrival;
}

export function ascending(column: Column): SortKey {
  return { column, descending: false, nullsFirst: false };
}

/** The columns of one item of FROM. */
export interface Range {
  readonly name: Name | undefined;
  readonly columns: readonly NamedColumn[];
  readonly primaryKey?: readonly Column[] | undefined;
  /** Set for a table without an alias: the schema that it was named with, if any. */
  readonly table?: { readonly schema: Name | undefined } | undefined;
  /** Set for a function that gives single values. Its name then stands for the value, not for a row. */
  readonly scalar?: boolean | undefined;
  /** Set under an outer join: true, or null where the join found no row. */
  readonly present?: Column | undefined;
}

/** The items that `name` means: those spelled just so or, failing that and if it is unquoted SQL, in any case. */
export function matchName<T>(items: readonly T[], nameOf: (item: T) => string | undefined, name: Name): T[] {
  const exact = items.filter((item) => nameOf(item) === name.text);
  return exact.length > 0 || name.exact ? exact : items.filter((item) => nameOf(item)?.toLowerCase() === name.text);
}

export function findColumn<T extends { readonly name: string }>(columns: readonly T[], name: Name): T | undefined {
  const [match, other] = matchName(columns, (column) => column.name, name);
  if (other) throw ambiguousName("column", name.text).at(name.span).hinting("put its table's name or alias in front");
  return match;
}

export function requireColumn<T extends { readonly name: string }>(columns: readonly T[], name: Name): T {
  const match = findColumn(columns, name);
  if (match) return match;
  const names = columns.map((column) => column.name);
  const listed = names.length > 0 && names.length <= 12 ? `the columns are ${names.join(", ")}` : undefined;
  throw unknownName("column", name.text)
    .at(name.span)
    .hinting(didYouMean(name.text, names) ?? listed);
}

export function refuseDuplicates(what: string, names: readonly Pick<Name, "text" | "span">[]): void {
  const seen = new Set<string>();
  for (const { text, span } of names) {
    if (seen.has(text)) throw duplicateName(what, text).at(span);
    seen.add(text);
  }
}

/** The columns that an expression can see: its own query's, then those of the queries around it. */
export class Scope {
  constructor(
    readonly ranges: readonly Range[],
    /** What `*` gives. A join's USING columns appear once. */
    readonly columns: readonly NamedColumn[],
    readonly outer: Scope | undefined,
    /** Set where a subquery sees it from a clause that may have aggregates. */
    readonly aggregates?: Reductions | undefined,
  ) {}

  static readonly empty = new Scope([], [], undefined);

  findColumn(name: Name): NamedColumn | undefined {
    return findColumn(this.columns, name) ?? this.outer?.findColumn(name);
  }

  column(name: Name): NamedColumn {
    return this.findColumn(name) ?? requireColumn(this.allColumns(), name);
  }

  findRange(name: Name): Range | undefined {
    const [match, other] = matchName(this.ranges, (range) => range.name?.text, name);
    if (other) throw ambiguousName("table", name.text).at(name.span).hinting("give each an alias");
    return match ?? this.outer?.findRange(name);
  }

  /** `schema.table`. */
  findTable(schema: Name, name: Name): Range | undefined {
    const inSchema = this.ranges.filter(({ table }) => table && (table.schema ?? schema).text === schema.text);
    return matchName(inSchema, (range) => range.name?.text, name)[0] ?? this.outer?.findTable(schema, name);
  }

  range(name: Name): Range {
    const range = this.findRange(name);
    if (range) return range;
    throw unknownName("table or alias", name.text).at(name.span).hinting(didYouMean(name.text, this.visibleNames()));
  }

  /** The innermost scope that gives one of these columns. */
  ownerOf(columns: ColumnSet): Scope | undefined {
    const own = [...this.columns, ...this.ranges.flatMap((range) => range.columns)];
    return own.some(({ column }) => columns.has(column.id)) ? this : this.outer?.ownerOf(columns);
  }

  visibleNames(): string[] {
    const own = [
      ...this.ranges.flatMap((range) => range.name?.text ?? []),
      ...this.columns.map((column) => column.name),
    ];
    return [...own, ...(this.outer?.visibleNames() ?? [])];
  }

  private allColumns(): NamedColumn[] {
    return [...this.columns, ...(this.outer?.allColumns() ?? [])];
  }
}
