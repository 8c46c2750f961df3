// Which rows belong to which member of a divided table.
import type { Bound, Table, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { checkViolated, noPartition } from "#lib/errors/codes/catalog.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { evaluate } from "../../../emit/evaluate.ts";
import { type Expr, falseLiteral, isLiteral, literal, trueLiteral } from "../../../plan/expr.ts";
import { and, caseWhen, coalesce, isNull, not, or } from "../../../plan/operations.ts";
import type { Plan } from "../../../plan/plan.ts";
import type { Binding } from "../../context.ts";
import { type NamedColumn, type Relation, Scope } from "../../scope.ts";
import { failure, keysOf, refusing } from "../constraints.ts";
import { bindStoredExpression } from "../stored-sql.ts";
import { inOrderOf, leavesOf, lineOf, membersOf } from "./tree.ts";

/** A number stands below or above all values. */
type End = Expr | -1 | 1;

export const openEnds: Readonly<Record<string, End>> = { MINVALUE: -1, MAXVALUE: 1 };

async function bindEnds(texts: readonly string[], { divided }: TableDefinition, binding: Binding): Promise<End[]> {
  const { keys, method } = present(divided);
  const typeAt = (at: number) => present(keys[method === "LIST" ? 0 : at]).type;
  return Promise.all(
    texts.map((text, at) => openEnds[text] ?? bindStoredExpression(text, "a partition's bound", typeAt(at), binding)),
  );
}

function isBelow([a, ...restOfA]: readonly End[], [b, ...restOfB]: readonly End[], binding: Binding): Expr {
  if (a === undefined || b === undefined) return falseLiteral;
  if (typeof a === "number" || typeof b === "number")
    return (typeof a === "number" ? a : 0) < (typeof b === "number" ? b : 0) ? trueLiteral : falseLiteral;
  const compared = (symbol: string): Expr => binding.library.operator(symbol, [a, b]);
  return restOfA.length > 0
    ? or([compared("<"), and([compared("="), isBelow(restOfA, restOfB, binding)])])
    : compared("<");
}

/** Never null. Without a bound, it holds where no other does. */
async function isWithin(
  keys: readonly Expr[],
  bound: Bound | undefined,
  parent: Table,
  binding: Binding,
): Promise<Expr> {
  if (!bound) {
    const others = present(parent.divided).members.flatMap((member) => member.bound ?? []);
    return not(or(await Promise.all(others.map((other) => isWithin(keys, other, parent, binding)))));
  }
  if ("values" in bound) {
    const [key, values] = [present(keys[0]), (await bindEnds(bound.values, parent, binding)) as Expr[]];
    const equal = values.map((value) =>
      isLiteral(value, null) ? isNull(key) : binding.library.operator("=", [key, value]),
    );
    return coalesce(or(equal), falseLiteral);
  }
  const [from, to] = [await bindEnds(bound.from, parent, binding), await bindEnds(bound.to, parent, binding)];
  return and([...keys.map((key) => not(isNull(key))), not(isBelow(keys, from, binding)), isBelow(keys, to, binding)]);
}

/** `row` names its columns as every table of the tree does. */
function bindKeys(parent: Table, row: readonly NamedColumn[], binding: Binding): Promise<Expr[]> {
  const scope = new Scope([], row, undefined);
  const { keys } = present(parent.divided);
  return Promise.all(keys.map(({ text, type }) => bindStoredExpression(text, "a partition key", type, binding, scope)));
}

function shownKeys(rows: Relation, table: Table, parent: Table): Parameters<typeof refusing>[4] {
  return keysOf({ ...rows, columns: inOrderOf(parent, rows.columns, table) }, parent, present(parent.divided));
}

/** Refuses the rows that do not belong to the table, if it is a member of another. */
export async function withinBounds(rows: Relation, table: Table, binding: Binding): Promise<Plan> {
  let { plan } = rows;
  const line = lineOf(table, binding.catalog.tables);
  for (const [at, parent] of line.slice(1).entries()) {
    const member = present(line[at]);
    const { bound } = present(parent.divided?.members.find((each) => each.table === member.id));
    const belongs = await isWithin(await bindKeys(parent, rows.columns, binding), bound, parent, binding);
    const message = `a row is outside the bounds of the partition "${member.name}": `;
    plan = refusing(plan, not(belongs), checkViolated, message, shownKeys(rows, table, parent), binding);
  }
  return plan;
}

/** For each row, the position among the table's leaves of the one that it belongs to. It fails where there is none. */
export async function leafOf(rows: Relation, table: Table, binding: Binding): Promise<Expr> {
  const { tables } = binding.catalog;
  const [ids, none] = [leavesOf(table, tables).map(({ id }) => id), literal(null, types.int32)];
  const below = async (parent: Table): Promise<Expr> => {
    if (!parent.divided) return literal(ids.indexOf(parent.id), types.int32);
    const keys = await bindKeys(parent, rows.columns, binding);
    const arms: [Expr, Expr][] = [];
    let otherwise: Expr = none;
    for (const [at, member] of membersOf(parent, tables).entries()) {
      const { bound } = present(parent.divided.members[at]);
      if (bound) arms.push([await isWithin(keys, bound, parent, binding), await below(member)]);
      else otherwise = await below(member);
    }
    return arms.length > 0 ? caseWhen(arms, otherwise) : otherwise;
  };
  const message = `no partition of "${table.name}" takes a row with `;
  return coalesce(await below(table), failure(noPartition, message, shownKeys(rows, table, table), none.type));
}

/** Before a member gets this bound. */
export async function checkBound(bound: Bound | undefined, parent: Table, binding: Binding): Promise<void> {
  const { members } = present(parent.divided);
  const overlaps = async (other: Bound | undefined): Promise<Expr> => {
    if (!bound || !other) return bound === other ? trueLiteral : falseLiteral;
    if ("values" in bound) {
      const values = (await bindEnds(bound.values, parent, binding)) as Expr[];
      return or(await Promise.all(values.map((value) => isWithin([value], other, parent, binding))));
    }
    return "from" in other
      ? and([await precedes(bound.from, other.to), await precedes(other.from, bound.to)])
      : falseLiteral;
  };
  const precedes = async (from: readonly string[], to: readonly string[]): Promise<Expr> =>
    isBelow(await bindEnds(from, parent, binding), await bindEnds(to, parent, binding), binding);
  const admitsRows = bound && "from" in bound ? await precedes(bound.from, bound.to) : trueLiteral;
  const clashes = await Promise.all(members.map((member) => overlaps(member.bound)));
  const [admits, ...answers] = await evaluate([admitsRows, ...clashes], binding.surroundings);
  if (admits?.value !== "true") throw invalidQuery("a partition's FROM must lie below its TO");
  const other = membersOf(parent, binding.catalog.tables)[answers.findIndex(({ value }) => value === "true")];
  if (other) throw invalidQuery(`the partition would overlap "${other.name}"`);
}
