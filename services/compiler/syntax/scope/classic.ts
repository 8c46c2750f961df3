import type { Parser } from "../parser.ts";

/** U-SQL's own statements begin with a variable, a bracket or one of these. */
const usqlStarts = new Set(["(", "OUTPUT", "INSERT", "CREATE", "DECLARE", "IF", "ELSE", "ELSEIF"]);
const classicTokens = new WeakMap<Parser, boolean[]>();

/** Whether the statement here is in classic SCOPE's looser form, in which U-SQL's mistakes have a meaning. */
export function isClassic(parser: Parser): boolean {
  if (parser.isSql) return false;
  let known = classicTokens.get(parser);
  if (!known) {
    known = [];
    for (let at = -parser.position, begins = true, classic = false; parser.peek(at).kind !== "end"; at++) {
      if (begins) classic = parser.peek(at).kind !== "variable" && !usqlStarts.has(parser.keyword(at));
      known.push(classic);
      begins = [";", "BEGIN"].includes(parser.keyword(at)) || parser.peek(at).kind === "code";
    }
    classicTokens.set(parser, known);
  }
  return known[parser.position] === true;
}
