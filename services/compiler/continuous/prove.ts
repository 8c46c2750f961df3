// Proves that a program's rows for all of its input are its rows for each part of that input, put together.
// The one exception that it admits is a grouping by a window of time, for which `windows.ts` keeps state.
import { present } from "#lib/errors/assert.ts";
import { notIncremental } from "#lib/errors/codes/continuous.ts";
import type { Span } from "#lib/errors/source.ts";
import type { Aggregate, Join, Plan, Scan } from "../plan/plan.ts";
import type { Program } from "../plan/program.ts";
import { inputsOf, subqueryPlansOf } from "../plan/traverse.ts";
import { isGrouping } from "../plan/user-operator.ts";
import { type Windowing, windowFinder } from "./windows.ts";

export interface Proof {
  /** The scans that are followed. */
  readonly followed: readonly Scan[];
  /** Those that each step reads whole. */
  readonly lookups: readonly Scan[];
  readonly windowing: (Windowing & { readonly span: Span }) | undefined;
}

const lookupHint = "if one of them is only looked up, name it with --lookup, or load it into a table";

type Refusal = readonly [reason: string, hint?: string];

function joinRefusal({ type }: Join, left: boolean, right: boolean): Refusal | undefined {
  if (left && right) return ["both sides of a join are followed", lookupHint];
  if (type === "inner" || (left && type !== "full")) return undefined;
  return [
    "this join keeps a table's rows by whether they have a match, which later input could change",
    "put the followed input on the side whose rows are kept",
  ];
}

/** Of a node that has followed rows among its inputs. */
function refusalOf(node: Plan, grows: readonly boolean[]): Refusal | undefined {
  switch (node.kind) {
    case "join":
      return joinRefusal(node, present(grows[0]), present(grows[1]));
    case "set":
      if (node.operator !== "union all") return [`${node.operator.toUpperCase()} needs all rows at once`];
      return grows.every(Boolean) ? undefined : ["each step would repeat the side of this UNION that is not followed"];
    case "user":
      return isGrouping(node) ? [`${node.role.toUpperCase()} needs all rows of a group at once`] : undefined;
    case "window":
      return ["numbering rows, or a function with OVER, needs all rows at once"];
    case "limit":
      return ["a limit on the number of rows needs all rows at once"];
    case "recursive":
      return ["a recursive query needs all rows at once"];
    default:
      return undefined;
  }
}

export function prove(
  program: Program,
  isFollowed: (scan: Scan, span: Span) => boolean,
  places: ReadonlyMap<Plan, Span>,
  whole: Span,
): Proof {
  const [followed, lookups]: [Scan[], Scan[]] = [[], []];
  let windowing: Proof["windowing"];
  const definitions = new Map(program.shared.map(({ id, plan }) => [id, plan]));
  const findWindow = windowFinder(program);
  const known = new Map<Plan, boolean>();
  /** How many enclose the node at hand. */
  let subqueries = 0;

  const checkGrouping = (node: Aggregate, span: Span): void => {
    const found = findWindow(node, span);
    if (!found) {
      throw notIncremental("a grouping or DISTINCT without a window of time is never final")
        .at(span)
        .hinting("group by TUMBLE(time, size, lateness) too, and add up the windows when you read the output");
    }
    if (windowing) throw notIncremental("a job can have only one grouping by windows").at(span);
    windowing = { ...found, span };
  };

  const judge = (node: Plan, span: Span): boolean => {
    if (node.kind === "shared") return grows(present(definitions.get(node.id)), span);
    if (node.kind === "scan") {
      const follows = isFollowed(node, span);
      (follows ? followed : lookups).push(node);
      return follows;
    }
    const inputs = inputsOf(node).map((input) => grows(input, span));
    for (const plan of subqueryPlansOf(node)) {
      subqueries++;
      grows(plan, span);
      subqueries--;
    }
    if (!inputs.some(Boolean)) return false;
    const refusal = refusalOf(node, inputs);
    if (refusal) throw notIncremental(refusal[0]).at(span).hinting(refusal[1]);
    if (node.kind === "aggregate") checkGrouping(node, span);
    return true;
  };

  /** Whether the node's rows come from a followed input. */
  const grows = (node: Plan, outer: Span): boolean => {
    const verdict = known.get(node) ?? judge(node, places.get(node) ?? outer);
    known.set(node, verdict);
    if (verdict && subqueries > 0) {
      throw notIncremental("a subquery reads a followed input, so its answer could change")
        .at(places.get(node) ?? outer)
        .hinting("if that input is only looked up, name it with --lookup, or load it into a table");
    }
    return verdict;
  };

  for (const { plan } of program.sinks) {
    if (grows(plan, whole)) continue;
    throw notIncremental("an output reads no followed input, so each step would write its rows again")
      .at(places.get(plan) ?? whole)
      .hinting("files, external tables and change feeds are followed, and other tables are not");
  }
  return { followed, lookups, windowing };
}
