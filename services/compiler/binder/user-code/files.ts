// The user's extractors and outputters.
import { present } from "#lib/errors/assert.ts";
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { codecOfPath } from "#lib/formats/codecs/names.ts";
import { fileListFields } from "#lib/formats/file-list.ts";
import type { ReadFormat, WriteFormat } from "#lib/formats/format.ts";
import type { Field } from "#lib/types/data-type.ts";
import type { ContentForm } from "#lib/user-code/plan.ts";
import { checkCodec } from "../../files/writable.ts";
import type { UserExport } from "../../modules/job-modules.ts";
import type { Scan } from "../../plan/plan.ts";
import type { UserOperator } from "../../plan/user-operator.ts";
import type { UserCall } from "../../syntax/user-code.ts";
import type { Binding, ResolvedSource } from "../context.ts";
import type { Relation } from "../scope.ts";
import { bindUserCall } from "./call.ts";
import { bindProduce, seenBy } from "./columns.ts";
import { producedColumns } from "./operators.ts";

function contentFormOf({ name, parameters: [first] }: UserExport): ContentForm {
  const { shape } = first ?? {};
  if (!shape || shape.kind === "unknown") return "chunks";
  const inner = shape.kind === "iterable" ? shape.item : shape;
  const kind = inner.kind === "value" ? inner.type.kind : undefined;
  if (kind === "bytes") return inner === shape ? "bytes" : "chunks";
  if (kind === "text") return inner === shape ? "text" : "lines";
  throw typeMismatch(`${name} is no extractor`).hinting(
    "its first parameter must be Uint8Array, string, or an Iterable of either",
  );
}

export function fileListFormat(using: UserCall, binding: Binding): Extract<ReadFormat, { kind: "file-list" }> {
  const { exported } = bindUserCall(using, "extractor", 1, binding);
  contentFormOf(exported);
  return { kind: "file-list", splittable: exported.splittable };
}

/** An applier over the list of the files, so filters on their paths still prune them. `source` has the declared fields. */
export function bindUserExtract(
  using: UserCall,
  { name, source, columns }: ResolvedSource,
  binding: Binding,
): Relation {
  const { exported, call } = bindUserCall(using, "extractor", 1, binding);
  const listed = [...fileListFields, ...source.virtualFields];
  const reads = listed.map(({ name, type }, field) => ({ column: binding.ids.column(name, type), field }));
  const input: Scan = {
    kind: "scan",
    name,
    source: { ...source, format: fileListFormat(using, binding), fields: fileListFields },
    reads,
  };
  const produced = producedColumns(source.fields, binding);
  const carried = reads.slice(fileListFields.length).map(({ column }) => column);
  const plan: UserOperator = {
    ...{ kind: "user", role: "extract", call, input, keys: [], order: [], carried, produced, rowByRow: true },
    sides: [fileListFields.map((crossing, at) => ({ crossing, column: present(reads[at]).column }))],
    content: contentFormOf(exported),
  };
  const all = [...produced.map(({ column }) => column), ...carried];
  return {
    plan,
    columns: columns.map(({ name, field }) => ({
      name,
      column: present(all[field]),
      nullable: source.fields[field]?.nullable ?? false,
    })),
    order: [],
  };
}

/** The columns of an extractor that is given none. */
export function extractedFields(using: UserCall, binding: Binding): Field[] {
  const { exported } = bindUserCall(using, "extractor", 1, binding);
  return bindProduce({ using, produce: [], readOnly: [], required: "*" }, exported, [], binding);
}

export function userOutputFormat(
  using: UserCall,
  fields: readonly Field[],
  path: string,
  binding: Binding,
): WriteFormat {
  const { exported, call } = bindUserCall(using, "outputter", 1, binding);
  const [columns, codec] = [fields.map((field) => ({ name: field.name, column: field })), codecOfPath(path)];
  checkCodec("text", codec);
  return { kind: "user", call, columns: seenBy(exported, 0, columns), codec };
}
