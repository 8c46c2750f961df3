// Names for the parts of a script's plan that stay the same from run to run, whatever its parameters, files and join order.
// The same script gives its columns the same ids. Only estimates rest on these, so a clash does no harm.
import { createHash } from "node:crypto";
import { scannedBytes } from "#lib/plan/scan.ts";
import { columnsIn, outputOf } from "./columns.ts";
import type { Column, Expr } from "./expr.ts";
import { conjuncts } from "./operations.ts";
import type { Plan } from "./plan.ts";
import { inputsOf } from "./traverse.ts";

const listOf = (columns: Iterable<Column>): string =>
  [...columns]
    .map(({ id, name }) => `${id}${name}`)
    .sort()
    .join();

function testsIn(condition: Expr): string[] {
  // Which of several equal columns a join compares depends on its order.
  const isKey = (term: Expr): boolean =>
    term.kind === "call" && term.operation.name === "=" && term.args.every(({ kind }) => kind === "column");
  return conjuncts(condition)
    .filter((term) => !isKey(term))
    .map((term) => `${term.kind === "call" ? term.operation.name : ""} ${listOf(columnsIn(term).values())}`);
}

const known = new WeakMap<Plan, readonly string[]>();

/** What decides the number of rows, in no order. */
function causesOf(plan: Plan): readonly string[] {
  const causes = known.get(plan) ?? findCauses(plan);
  known.set(plan, causes);
  return causes;
}

function findCauses(plan: Plan): readonly string[] {
  const inputs = inputsOf(plan);
  const own = (detail: string): string[] => [`${plan.kind} ${detail} ${inputs.map(digestOf)}`];
  switch (plan.kind) {
    case "compute":
    case "window":
    case "exchange":
      return causesOf(plan.input);
    case "filter":
      return [...causesOf(plan.input), ...testsIn(plan.predicate)];
    case "join":
      if (plan.type === "inner") return [...inputs.flatMap(causesOf), ...testsIn(plan.condition)];
      return plan.type === "semi" || plan.type === "anti"
        ? [...causesOf(plan.left), `${plan.type} ${digestOf(plan.right)}`]
        : own(plan.type);
    case "aggregate":
      return plan.phase === "partial" ? causesOf(plan.input) : own(listOf(plan.keys));
    default:
      return own(inputs.length > 0 ? "" : listOf(outputOf(plan).values()));
  }
}

function digestOf(plan: Plan): string {
  return createHash("sha1").update(causesOf(plan).toSorted().join("\n")).digest("base64").slice(0, 12);
}

/** Undefined where the rows depend on the number of vertices, or are known without counting. */
export function partName(plan: Plan): string | undefined {
  if (plan.kind === "compute" || plan.kind === "exchange") return partName(plan.input);
  const isExact = plan.kind === "scan" ? plan.source.format.kind === "parquet" : inputsOf(plan).length === 0;
  const isPartial = plan.kind === "limit" || (plan.kind === "aggregate" && plan.phase === "partial");
  return isExact || isPartial ? undefined : digestOf(plan);
}

export function bytesUnder(plan: Plan): number {
  return plan.kind === "scan"
    ? plan.source.files.reduce((total, file) => total + scannedBytes(file), 0)
    : inputsOf(plan).reduce((total, input) => total + bytesUnder(input), 0);
}
