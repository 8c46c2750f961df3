import { duplicateName, notSupported } from "#lib/errors/codes/compile.ts";
import { impliedFormat } from "../files/describe.ts";
import { outputTarget } from "../files/file-set.ts";
import { outputterFormat } from "../files/options.ts";
import type { Output } from "../syntax/ast.ts";
import { bindStreamOutput } from "./clustering.ts";
import { evaluateText } from "./constants.ts";
import { type Binding, blaming, blamingAsync } from "./context.ts";
import { evaluateOptions } from "./extract.ts";
import { bindRootQuery, fieldsOf, sinkOf, type Write } from "./job.ts";
import { splitByPath } from "./split-output.ts";
import { userOutputFormat } from "./user-code/files.ts";

export async function bindOutput(node: Output, binding: Binding): Promise<Write> {
  const whole = await bindRootQuery(node.query, binding);
  const path = await evaluateText(node.path, "a path", binding);
  const target = blaming(node.path.span, () => outputTarget(path));
  if (binding.targets.has(JSON.stringify(target))) throw duplicateName("output path", path).at(node.path.span);
  binding.targets.add(JSON.stringify(target));
  const { using } = node;
  if (target.kind === "split" && !("options" in using))
    throw notSupported("a column in the path of a structured stream or of your own outputter").at(node.path.span);
  const { relation, sink } =
    target.kind === "split"
      ? blaming(node.path.span, () => splitByPath(whole, target.pattern, binding))
      : { relation: whole, sink: sinkOf(whole) };
  const fields = fieldsOf(relation);
  if ("keys" in using) return bindStreamOutput(using, sink, { fields, target }, binding);
  if ("kind" in using) {
    const format = blaming(using.span, () => userOutputFormat(using, relation, binding));
    return { sink, output: { format, fields, target } };
  }
  const name = using.name ?? impliedFormat("Outputter", [path], false);
  const written = await blamingAsync(using.span, async () =>
    outputterFormat(name, await evaluateOptions(name, using, binding), path, fields),
  );
  return { sink, output: { ...written, target } };
}
