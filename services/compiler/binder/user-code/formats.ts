// The user's extractors and outputters as formats of SQL, which USING names.
import { badOption, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { ReadFormat, UserFormat, WriteFormat } from "#lib/formats/format.ts";
import { type Field, isNumeric } from "#lib/types/data-type.ts";
import type { Member } from "#lib/user-code/package.ts";
import type { Description } from "../../files/describe.ts";
import { formatNames } from "../../files/table-formats.ts";
import type { Expression, Name } from "../../syntax/ast.ts";
import type { UserCall } from "../../syntax/user-code.ts";
import type { Binding, ResolvedSource } from "../context.ts";
import type { Relation } from "../scope.ts";
import { membersOf } from "./annotations.ts";
import { bindUserExtract, extractedFields, fileListFormat, userOutputFormat } from "./files.ts";

const span = { start: 0, end: 0 };
const nameOf = (text: string): Name => ({ text, exact: true, span });

/** Undefined where the export does not say. */
function optionsOf(name: string, { modules }: Binding): readonly Member[] | undefined {
  const exported = modules.find(nameOf(name));
  if (!exported)
    throw unknownName("format", name).hinting("a script that uses the table must reference the module that exports it");
  return exported.kind !== "opaque" && exported.parameters.length < 2 ? [] : membersOf(exported.parameters[1]?.shape);
}

/** SQL's options are texts, and become what the code's annotations say. */
function optionValue(name: string, text: string, member: Member | undefined): Expression {
  const type = member?.shape.kind === "value" ? member.shape.type : undefined;
  const refuse = (what: string): Error => badOption(`the option ${name} must be ${what}, not "${text}"`);
  if (type?.kind === "boolean") {
    if (!/^(?:true|false)$/i.test(text)) throw refuse("true or false");
    return { kind: "boolean", value: text.toLowerCase() === "true", span };
  }
  if (!type || !isNumeric(type)) return { kind: "string", text, span };
  if (!/^-?\d+(?:\.\d+)?$/.test(text)) throw refuse("a number");
  return { kind: "number", text, span };
}

const isNamed = (member: Member, name: string): boolean => member.name.toLowerCase() === name.toLowerCase();

/** A table's extractor and outputter each get those of its options that they declare. */
function callOf(exported: string, options: UserFormat["options"], binding: Binding): UserCall {
  const members = optionsOf(exported, binding);
  const args = Object.entries(options).flatMap(([name, text]) => {
    const member = members?.find((each) => isNamed(each, name));
    return members && !member ? [] : [{ name: nameOf(member?.name ?? name), value: optionValue(name, text, member) }];
  });
  return { kind: "user-call", name: nameOf(exported), args, span };
}

function checkOptions(exports: readonly string[], options: UserFormat["options"], binding: Binding): void {
  const lists = exports.map((name) => optionsOf(name, binding));
  const members = lists.flatMap((list) => list ?? []);
  const stranger = Object.keys(options).find((name) => !members.some((member) => isNamed(member, name)));
  if (stranger === undefined || lists.includes(undefined)) return;
  throw badOption(`${exports[0]} has no option "${stranger}"`).hinting(
    didYouMean(
      stranger,
      members.map(({ name }) => name),
    ),
  );
}

/** Orrery's own formats come first. */
function exportNamed(using: Name | undefined, { modules }: Binding): string | undefined {
  return using && !formatNames.some((name) => name === using.text.toLowerCase())
    ? modules.find(using)?.name
    : undefined;
}

/** Undefined unless `using` names an export. The option `outputter` names the one that writes the table. */
export function describeUserFormat(
  using: Name | undefined,
  values: ReadonlyMap<string, string>,
  declared: readonly Field[] | undefined,
  binding: Binding,
): Description | undefined {
  const extractor = exportNamed(using, binding);
  if (!extractor) return undefined;
  const { outputter: written, ...options } = Object.fromEntries(values);
  const outputter = written && (binding.modules.find({ ...nameOf(written), exact: false })?.name ?? written);
  checkOptions(outputter ? [extractor, outputter] : [extractor], options, binding);
  const call = callOf(extractor, options, binding);
  const format = { ...fileListFormat(call, binding), user: { extractor, outputter, options } };
  return { format, fields: declared ? [...declared] : extractedFields(call, binding) };
}

export function scanUserFormat({ extractor, options }: UserFormat, source: ResolvedSource, binding: Binding): Relation {
  return bindUserExtract(callOf(extractor, options, binding), source, binding);
}

/** For an INSERT. Undefined unless the table has the user's extractor. */
export function tableOutputter(
  format: ReadFormat,
  fields: readonly Field[],
  binding: Binding,
): WriteFormat | undefined {
  const user = format.kind === "file-list" ? format.user : undefined;
  if (!user) return undefined;
  if (!user.outputter)
    throw badOption(`the table is read by ${user.extractor}, and has nothing to write it`).hinting(
      "create it WITH ('outputter' = 'Name')",
    );
  return userOutputFormat(callOf(user.outputter, user.options, binding), fields, "", binding);
}

/** For a COPY. Undefined unless `using` names an export. */
export function namedOutputter(
  using: Name | undefined,
  values: ReadonlyMap<string, string>,
  path: string,
  fields: readonly Field[],
  binding: Binding,
): WriteFormat | undefined {
  const [outputter, options] = [exportNamed(using, binding), Object.fromEntries(values)];
  if (!outputter) return undefined;
  checkOptions([outputter], options, binding);
  return userOutputFormat(callOf(outputter, options, binding), fields, path, binding);
}
