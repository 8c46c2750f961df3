import { labelOf } from "../plan/describe.ts";
import { type Column, type Expr, exprKey, isVolatile } from "../plan/expr.ts";
import { type Computed, compute, type Plan } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";

/** Turns expressions over a plan into columns of it. Expressions that are written alike share a column, unless random. */
export class Projection {
  private readonly items = new Map<string | Expr, Computed>();

  /** `given` are the plan's own columns. One of an enclosing query must be copied before it can be a key or a result. */
  constructor(
    private readonly ids: Ids,
    private readonly given: { has(id: Column["id"]): boolean },
  ) {}

  column(expr: Expr, name?: string): Column {
    if (expr.kind === "column" && this.given.has(expr.id)) return expr;
    // The whole type, since `varchar(3)` and `text` are alike only to the kernel.
    const key = isVolatile(expr) ? expr : exprKey(expr) + JSON.stringify(expr.type);
    let item = this.items.get(key);
    if (!item) {
      item = { column: this.ids.column(name ?? labelOf(expr), expr.type), expr };
      this.items.set(key, item);
    }
    return item.column;
  }

  over(plan: Plan): Plan {
    return compute(plan, [...this.items.values()]);
  }
}
