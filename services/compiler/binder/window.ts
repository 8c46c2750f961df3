import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { decimal, isInteger, isNumeric, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { equatable, sortedValue } from "../functions/core/keys.ts";
import { type Expr, literal } from "../plan/expr.ts";
import { caseWhen, compare, fail, widen } from "../plan/operations.ts";
import type { Frame, FrameBound } from "../plan/plan.ts";
import type * as syntax from "../syntax/ast.ts";
import { bindConstant } from "./constants.ts";
import { blaming } from "./context.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import { type Ordering, ordering } from "./reductions.ts";
import { matchName, Scope } from "./scope.ts";

export interface BoundWindow {
  readonly partitionBy: readonly Expr[];
  readonly order: readonly Ordering[];
  readonly frame: Frame | undefined;
}

const rowsSoFar: Frame = { unit: "rows", start: { kind: "unbounded preceding" }, end: { kind: "current row" } };
const boundOrder = ["unbounded preceding", "preceding", "current row", "following", "unbounded following"];

export function bindWindow(
  written: syntax.WindowSpec,
  named: syntax.Select["windows"],
  context: ExprContext,
): BoundWindow {
  const spec = withBase(written, named);
  const { library } = context.binding;
  const partitionBy = spec.partitionBy.map((node) => equatable(library.settle(bindExpr(node, context))));
  const order = spec.orderBy.map((item) => ordering(item, bindExpr(item.expr, context), context));
  const { frame } = spec;
  if (frame) {
    const isMeasured = frame.unit === "range" && ("offset" in frame.start || "offset" in frame.end);
    const keys = isMeasured ? order.map((key) => ({ ...key, expr: withHeadroom(key.expr) })) : order;
    return { partitionBy, order: keys, frame: blaming(frame.span, () => bindFrame(frame, keys, context)) };
  }
  // Unlike SQL, U-SQL gives tied rows different running totals.
  return { partitionBy, order, frame: library.dialect === "scope" && order.length > 0 ? rowsSoFar : undefined };
}

/** The kernel adds a RANGE frame's offset in the key's own type. */
function withHeadroom(key: Expr): Expr {
  if (!isInteger(key.type)) return key;
  return widen(key, key.type.kind.endsWith("64") ? decimal(maxDecimalPrecision, 0) : types.int64);
}

function withBase(spec: syntax.WindowSpec, named: syntax.Select["windows"]): syntax.WindowSpec {
  if (!spec.base) return spec;
  const [definition] = matchName(named, ({ name }) => name.text, spec.base);
  if (!definition) {
    throw unknownName("window", spec.base.text)
      .at(spec.base.span)
      .hinting(
        didYouMean(
          spec.base.text,
          named.map(({ name }) => name.text),
        ),
      );
  }
  const base = withBase(definition.spec, named.slice(0, named.indexOf(definition)));
  if (
    spec.partitionBy.length > 0 ||
    (spec.orderBy.length > 0 && base.orderBy.length > 0) ||
    (spec.frame && base.frame)
  ) {
    throw invalidQuery(`this overrides a clause of the window "${spec.base.text}"`).at(spec.span);
  }
  return { ...base, orderBy: [...base.orderBy, ...spec.orderBy], frame: spec.frame ?? base.frame };
}

function bindFrame(
  { unit, start, end, exclude }: syntax.Frame,
  order: readonly Ordering[],
  context: ExprContext,
): Frame {
  const { binding } = context;
  const [from, to] = [boundOrder.indexOf(start.kind), boundOrder.indexOf(end.kind)];
  if (from > to || start.kind === "unbounded following" || end.kind === "unbounded preceding") {
    throw invalidQuery("this frame ends before it starts");
  }
  if (unit === "groups" && order.length === 0) throw invalidQuery("a GROUPS frame needs ORDER BY");
  const bindOffset = (offset: Expr): Expr => {
    if (unit !== "range") return binding.library.assign(offset, types.int64);
    const [key, second] = order;
    if (!key || second) throw invalidQuery("a RANGE frame with an offset needs exactly one ORDER BY key");
    const { type } = sortedValue(key.expr);
    if (isNumeric(type)) return isNumeric(offset.type) ? offset : binding.library.assign(offset, type);
    if (/^(?:date|time|timestamp|timestamptz|interval)$/.test(type.kind))
      return binding.library.assign(offset, types.interval);
    throw invalidQuery(
      `a RANGE frame with an offset cannot be ordered by ${type.kind === "bignumeric" ? type.kind : typeName(type)}`,
    );
  };
  const rowless = { binding, outer: context.outer, commonTables: context.commonTables };
  const bindBound = (bound: syntax.FrameBound): FrameBound => {
    if (!("offset" in bound)) return bound;
    const written =
      binding.library.dialect === "sql"
        ? bindExpr(bound.offset, { ...rowless, scope: new Scope([], [], context.outer), clause: "a frame's offset" })
        : bindConstant(bound.offset, "a frame's offset", binding);
    return { kind: bound.kind, offset: checkedOffset(bindOffset(written)) };
  };
  return { unit, start: bindBound(start), end: bindBound(end), exclude };
}

function checkedOffset(offset: Expr): Expr {
  const refusal = "a frame's offset cannot be negative or null";
  if (offset.kind === "literal") {
    if ((offset.value ?? "-").startsWith("-")) throw invalidQuery(refusal);
    return offset;
  }
  const zero = literal(offset.type.kind === "interval" ? "00:00:00" : 0, offset.type);
  return caseWhen([[compare(">=", offset, zero), offset]], fail(outOfRange, literal(refusal, types.text), offset.type));
}
