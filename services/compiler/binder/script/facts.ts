// What a script asks about files, partitions and its own job. The answers are found before the statement is bound.
import { badParameter, invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { types } from "#lib/types/data-type.ts";
import { normalizePath } from "#lib/volume/path.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { type Expression, type MemberExpression, walkSyntax } from "../../syntax/ast.ts";
import { placeholdersIn } from "../../syntax/scope/script-tokens.ts";
import { findTable, unknownTable } from "../catalog/lookup.ts";
import { bindPartition } from "../catalog/partitions.ts";
import { evaluateText } from "../constants.ts";
import { type Binding, blamingAsync } from "../context.ts";
import { nameIn } from "./calls.ts";

function moment(time: number | undefined): Expr {
  return literal(
    time === undefined ? null : new Date(time).toISOString().replace("T", " ").replace("Z", ""),
    types.timestamp,
  );
}

/** `.Account.Name` of `@@JOBINFO.Account.Name`. */
function jobPath(node: Expression): string | undefined {
  if (node.kind === "variable") return node.name.toUpperCase() === "@@JOBINFO" ? "" : undefined;
  const head = node.kind === "member" && !node.args ? jobPath(node.receiver) : undefined;
  return head !== undefined && node.kind === "member" ? `${head}.${node.name.text}` : undefined;
}

function jobFact(path: string, { surroundings: { job = {} }, clock, jobName }: Binding): Expr {
  const facts: Record<string, Expr> = {
    Id: literal(job.id ?? null, types.uuid),
    Name: literal(jobName, types.text),
    Priority: literal(job.priority ?? null, types.int32),
    Allocation: literal(job.tokens ?? null, types.int32),
    "Account.Name": literal(job.account ?? null, types.text),
    "Submit.Alias": literal(job.submitter ?? job.account ?? null, types.text),
    "Submit.Date": job.submitted === undefined ? literal(clock.now, types.timestamp) : moment(job.submitted),
  };
  const fact = Object.hasOwn(facts, path) && facts[path];
  if (fact) return fact;
  throw unknownName("property of @@JOBINFO", path).hinting(
    didYouMean(path, Object.keys(facts)) ?? `it has ${Object.keys(facts).join(", ")}`,
  );
}

async function fileFact({ name, args = [] }: MemberExpression, binding: Binding): Promise<Expr> {
  const [path, extra] = args;
  if (!path || extra) throw invalidQuery(`FILE.${name.text} takes one path`);
  const entry = await binding.surroundings.workspace.volume.stat(
    normalizePath(await evaluateText(path, "a path", binding)),
  );
  const file = entry?.kind === "file" ? entry : undefined;
  if (name.text === "EXISTS") return literal(file !== undefined, types.boolean);
  if (name.text === "CREATED" && file && !file.created)
    throw notSupported("FILE.CREATED of a file whose store does not record it").hinting("use FILE.MODIFIED");
  return name.text === "LENGTH"
    ? literal(file?.size ?? null, types.int64)
    : moment(name.text === "CREATED" ? file?.created : file?.modified);
}

async function partitionFact({ args = [], span }: MemberExpression, binding: Binding): Promise<Expr> {
  const [first, ...values] = args;
  const name = first && nameIn(first);
  if (!name) throw invalidQuery("PARTITION.EXISTS takes a table and the values of a partition");
  const table = findTable(name, binding);
  if (!table) throw unknownTable(name, binding);
  return literal(
    binding.catalog.hasPartition(table, await bindPartition({ values, span }, table, binding)),
    types.boolean,
  );
}

function questionIn(node: MemberExpression, binding: Binding): (() => Promise<Expr>) | undefined {
  const { receiver, name, args } = node;
  const path = jobPath(node)?.slice(1);
  if (path !== undefined) {
    const isWhole = path.split(".").length === (/^(?:Account|Submit)\b/.test(path) ? 2 : 1);
    return isWhole ? async () => jobFact(path, binding) : undefined;
  }
  const called = receiver.kind === "name" && args?.length ? `${receiver.name.text}.${name.text}` : "";
  if (/^FILE\.(?:EXISTS|LENGTH|CREATED|MODIFIED)$/.test(called)) return () => fileFact(node, binding);
  return called === "PARTITION.EXISTS" ? () => partitionFact(node, binding) : undefined;
}

export async function settleFacts(root: object, binding: Binding): Promise<void> {
  const questions: [MemberExpression, () => Promise<Expr>][] = [];
  walkSyntax(root, (node) => {
    const question = node.kind === "member" && questionIn(node, binding);
    if (question) questions.push([node, question]);
    const [name] = node.kind === "variable" ? placeholdersIn({ kind: "variable", text: node.name }) : [];
    if (name !== undefined && !binding.placeholders.has(name))
      throw badParameter(`the parameter @@${name}@@ has no value`).at(node.span).hinting(`pass --param ${name}=VALUE`);
  });
  // Inner ones first, since they are the arguments of outer ones.
  for (const [node, question] of questions.toReversed())
    binding.facts.set(node, await blamingAsync(node.span, question));
}
