import { badOption, duplicateName, notSupported } from "#lib/errors/codes/compile.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { types } from "#lib/types/data-type.ts";
import { impliedFormat } from "../files/describe.ts";
import { outputTarget } from "../files/file-set.ts";
import { outputterFormat } from "../files/options.ts";
import type { Expression, Output } from "../syntax/ast.ts";
import { bindStreamOutput } from "./clustering.ts";
import { evaluateConstant, evaluateText } from "./constants.ts";
import { type Binding, blaming, blamingAsync } from "./context.ts";
import { evaluateOptions } from "./extract.ts";
import { bindRootQuery, fieldsOf, sinkOf, type Write } from "./job.ts";
import { splitByPath } from "./split-output.ts";
import { userOutputFormat } from "./user-code/files.ts";

async function expiring(target: JobOutput["target"], node: Expression, binding: Binding): Promise<JobOutput["target"]> {
  if (target.kind !== "file") throw notSupported("EXPIRATION on an output of several files");
  const { value } = await evaluateConstant(node, "EXPIRATION", types.timestamp, binding);
  if (value === null) return target;
  const lifetimeMs = Date.parse(`${value}Z`) - Date.parse(`${binding.clock.now}Z`);
  if (lifetimeMs > 0) return { ...target, lifetimeMs };
  throw badOption(`EXPIRATION must lie in the future, and ${value} UTC does not`);
}

export async function bindOutput(node: Output, binding: Binding): Promise<Write> {
  const whole = await bindRootQuery(node.query, binding);
  const path = await evaluateText(node.path, "a path", binding);
  let target = blaming(node.path.span, () => outputTarget(path));
  if (binding.targets.has(JSON.stringify(target))) throw duplicateName("output path", path).at(node.path.span);
  binding.targets.add(JSON.stringify(target));
  const { using, expiration } = node;
  if (expiration) target = await blamingAsync(expiration.span, () => expiring(target, expiration, binding));
  if (target.kind === "split" && "keys" in using)
    throw notSupported("a column in the path of a structured stream").at(node.path.span);
  const { relation, sink } =
    target.kind === "split"
      ? blaming(node.path.span, () => splitByPath(whole, target.pattern, binding))
      : { relation: whole, sink: sinkOf(whole) };
  const fields = fieldsOf(relation);
  if ("keys" in using) return bindStreamOutput(using, sink, { fields, target }, binding);
  if ("kind" in using) {
    const format = blaming(using.span, () => userOutputFormat(using, fields, path, binding));
    return { sink, output: { format, fields, target } };
  }
  const name = using.name ?? impliedFormat("Outputter", [path], false);
  const written = await blamingAsync(using.span, async () =>
    outputterFormat(name, await evaluateOptions(name, using, binding), path, fields),
  );
  return { sink, output: { ...written, target } };
}
