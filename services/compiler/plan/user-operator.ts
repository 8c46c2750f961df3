// The node of an extractor, processor, applier, reducer or combiner that the user wrote.
import type { ContentForm, Crossing, Operator, UserCall } from "#lib/user-code/plan.ts";
import type { ColumnSet } from "./columns.ts";
import type { Column } from "./expr.ts";
import type { Plan, SortKey } from "./plan.ts";

export interface CodeColumn {
  readonly column: Column;
  readonly crossing: Crossing;
  /** It is read only for the sake of the produced columns with these names. */
  readonly onlyFor?: readonly string[] | undefined;
}

export interface UserOperator {
  readonly kind: "user";
  readonly role: Operator["role"];
  readonly call: UserCall;
  readonly input: Plan;
  /** What the code sees: one list, or a combiner's two. */
  readonly sides: readonly (readonly CodeColumn[])[];
  /** Tells a combiner's sides apart. */
  readonly isRight?: Column | undefined;
  readonly keys: readonly Column[];
  /** Within a group. */
  readonly order: readonly SortKey[];
  /** Columns of the input that go to the output unchanged, past the code. */
  readonly carried: readonly Column[];
  readonly produced: readonly CodeColumn[];
  readonly rowByRow?: boolean;
  readonly outer?: boolean;
  /** Reducing the results of a group's parts gives the group's result. */
  readonly recursive?: boolean;
  /** For a recursive one, by a column that it reads: the position of its like among the produced. */
  readonly feedback?: ReadonlyMap<Column["id"], number>;
  readonly content?: ContentForm;
}

export function isGrouping({ role }: UserOperator): boolean {
  return role === "reduce" || role === "combine";
}

export function columnsReadBy({ sides, carried, keys, order, isRight }: UserOperator): Column[] {
  return [
    ...[...sides.flat(), ...order].map(({ column }) => column),
    ...carried,
    ...keys,
    ...(isRight ? [isRight] : []),
  ];
}

/** The node with only the columns that `needed` depends on. */
export function narrowed(node: UserOperator, needed: ColumnSet): UserOperator {
  if (node.recursive) return node;
  const produced = node.produced.filter(({ column }) => needed.has(column.id));
  const isUsed = (name: string): boolean =>
    produced.some(({ crossing }) => crossing.name === name) ||
    !node.produced.some(({ crossing }) => crossing.name === name);
  const sides = node.sides.map((side) => side.filter(({ onlyFor }) => onlyFor?.some(isUsed) ?? true));
  // An extractor is told its columns, and may go by their positions.
  return {
    ...node,
    sides,
    produced: node.role === "extract" ? node.produced : produced,
    carried: node.carried.filter(({ id }) => needed.has(id)),
  };
}
