// ALTER and COMMENT for what is no table or view.
import type { Span } from "#lib/errors/source.ts";
import type { ObjectAction, ObjectStatement, SessionStatement } from "../../ast.ts";
import { parseObjectName } from "../../catalog.ts";
import type { Parser } from "../../parser.ts";
import { parseParameters, parseTrait } from "./routines.ts";
import { parseAlterType } from "./user-types.ts";

type Alteration = ObjectAction & { readonly action: "alter" };

function parseTarget(
  parser: Parser,
  what: string,
): Pick<Alteration, "sort" | "parameters"> & Pick<ObjectStatement & Alteration, "name"> {
  const sort = (what === "ROUTINE" ? "function" : what.toLowerCase()) as Alteration["sort"];
  const name = parseObjectName(parser, `the name of the ${sort}`);
  return { sort, name, parameters: sort === "function" && parser.at("(") ? parseParameters(parser) : undefined };
}

/** Everything belongs to its virtual cluster. The dumps of PostgreSQL name an owner for each object. */
export function acceptOwner(parser: Parser, command: string, first: Span): SessionStatement | undefined {
  if (!parser.accept("OWNER", "TO")) return undefined;
  parser.label("a role");
  return { kind: "session", command, changes: {}, span: parser.spanFrom(first) };
}

function parseChange(parser: Parser): Alteration["change"] | undefined {
  const action = parser.accept("RENAME", "TO") ? "rename" : parser.accept("SET", "SCHEMA") ? "schema" : undefined;
  return action && { move: { action, to: parseObjectName(parser, "a name") } };
}

/** After ALTER. Undefined for another kind of thing. */
export function parseAlterObject(parser: Parser, first: Span): ObjectStatement | SessionStatement | undefined {
  const what = parser.acceptOneOf("FUNCTION", "ROUTINE", "TYPE", "DOMAIN", "SCHEMA");
  if (!what) return undefined;
  const [command, target] = [`ALTER ${what}`, parseTarget(parser, what)];
  const owner = acceptOwner(parser, command, first);
  if (owner) return owner;
  if (what === "SCHEMA" && !parser.at("RENAME")) throw parser.unexpected("RENAME TO or OWNER TO");
  let change = parseChange(parser);
  if (!change && (what === "TYPE" || what === "DOMAIN"))
    return {
      kind: "object",
      command,
      name: target.name,
      ...parseAlterType(parser, what),
      span: parser.spanFrom(first),
    };
  const traits = {};
  for (let trait = !change && parseTrait(parser); trait; trait = parseTrait(parser)) Object.assign(traits, trait);
  change ??= { traits };
  return { kind: "object", command, action: "alter", ...target, change, span: parser.spanFrom(first) };
}

export function parseCommentText(parser: Parser): string | undefined {
  parser.expect("IS");
  return parser.accept("NULL") ? undefined : parser.string("a comment").text;
}

/** After COMMENT ON. Undefined for another kind of thing. */
export function parseObjectComment(parser: Parser, first: Span): ObjectStatement | undefined {
  const what = parser.acceptOneOf("FUNCTION", "ROUTINE", "TYPE", "DOMAIN", "SCHEMA", "INDEX");
  if (!what) return undefined;
  const [target, comment] = [parseTarget(parser, what), parseCommentText(parser)];
  return {
    kind: "object",
    command: "COMMENT",
    action: "alter",
    ...target,
    change: { comment },
    span: parser.spanFrom(first),
  };
}
