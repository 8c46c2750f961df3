// Every later step recurses over the tree, so its depth is bounded here, where an error can still point at the cause.
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import type { Node } from "./ast.ts";

/** Of brackets and prefix operators, which cost the parser many stack frames a level. */
export const maxNesting = 200;

/** Of the tree, in which each link of a chain like `a + b + c` is a level. */
const maxDepth = 500;

export function checkDepth<Statement extends Node>(statement: Statement): Statement {
  const pending: [part: object, depth: number][] = [[statement, 0]];
  for (const [part, depth] of pending) {
    const { span } = part as Partial<Node>;
    if (span && depth > maxDepth) throw limitExceeded("this chain of operators or joins", maxDepth).at(span);
    for (const child of Object.values(part)) {
      if (typeof child === "object" && child !== null && child !== span)
        pending.push([child, span ? depth + 1 : depth]);
    }
  }
  return statement;
}
