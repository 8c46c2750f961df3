// DELETE from a structured stream. The parts that lose rows are written again, in their order, and the others are kept.
import { isRemote, pathOf } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { duplicateName, notSupported } from "#lib/errors/codes/compile.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { types } from "#lib/types/data-type.ts";
import { isStreamPath } from "../../files/streams.ts";
import { lower } from "../../functions/core/lowering.ts";
import { type Column, literal } from "../../plan/expr.ts";
import { compare } from "../../plan/operations.ts";
import { rankAmong } from "../../plan/partitions.ts";
import { aggregate, compute, filter, join } from "../../plan/plan.ts";
import type { StreamDelete } from "../../syntax/ast.ts";
import type { Binding, QueryContext, ResolvedSource } from "../context.ts";
import { bindCondition } from "../expression.ts";
import { scan } from "../query.ts";
import { ascending, type NamedColumn, Scope } from "../scope.ts";
import { atMost, computed, type Identified, kept, unionOf, without } from "./rows.ts";
import { type Affected, nothingBeside } from "./update.ts";

/** `id` is a row's position in the stream. */
type PlacedRows = Identified & { readonly part: Column; readonly columns: readonly NamedColumn[] };

function placedRows({ source, columns, name }: ResolvedSource, binding: Binding): PlacedRows {
  const position = source.fields.length;
  const fields = [...source.fields, { name: "position", type: types.int64, nullable: true }];
  const rows = scan(
    { name, source: { ...source, fields, position }, columns: [...columns, { name: "position", field: position }] },
    binding,
  );
  const [own, id] = [rows.columns.slice(0, -1), present(rows.columns.at(-1)).column];
  const starts = present(source.files[0]?.sections).map(({ from }) => from);
  const part = binding.ids.column("part", types.int32);
  const plan = compute(rows.plan, [{ column: part, expr: rankAmong(id, starts.slice(1)) }]);
  return { plan, id, part, columns: own, values: own.map(({ column }) => column) };
}

/** The bounds of ranges stay out of the plan, and so out of the job's record. */
function outputOf({ source, columns, clustering }: ResolvedSource): JobOutput {
  const { path, size, version, sections } = present(source.files[0]);
  const { partitioning, sortedBy } = present(clustering);
  const partitions = present(sections).map(({ partition }) => partition ?? null);
  return {
    format: { kind: "structured" },
    fields: columns.map(({ name, field }) => ({ ...present(source.fields[field]), name })),
    clustering: { partitioning: partitioning && { ...partitioning, bounds: undefined }, sortedBy },
    target: { kind: "file", path, edits: { file: { path, size, version }, partitions } },
  };
}

function streamOf({ stream }: StreamDelete, { sources, targets }: Binding): ResolvedSource {
  const resolved = present(sources.get(stream));
  const [file] = resolved.source.files;
  if (file?.path !== pathOf(stream.location) || !isStreamPath(file.path) || isRemote(file.path))
    throw notSupported(`DELETE from ${stream.location}`)
      .at(stream.span)
      .hinting("name a table, or one stream that ends in .ss and lies in no other system");
  if (targets.has(file.path)) throw duplicateName("output path", stream.location).at(stream.span);
  targets.add(file.path);
  return resolved;
}

export function deleteFromStream(node: StreamDelete, context: QueryContext): Affected {
  const { binding } = context;
  const stream = streamOf(node, binding);
  const { plan, columns, id, part } = placedRows(stream, binding);
  const scope = new Scope([{ name: node.alias, columns }], columns, undefined);
  const where = node.where ? [bindCondition(node.where, { ...context, scope, clause: "WHERE" })] : [];
  const gone = kept("deleted rows", { plan: filter(plan, where), id, part, values: [] }, binding);

  const [grouped, parts] = [gone(), present(stream.source.files[0]?.sections).length];
  const touched = kept(
    "touched parts",
    { plan: atMost(parts, aggregate(grouped.plan, [grouped.part])), part: grouped.part },
    binding,
  );
  const [stored, chosen, marked] = [placedRows(stream, binding), touched(), touched()];
  const inParts = join("semi", stored.plan, chosen.plan, [compare("=", stored.part, chosen.part)]);
  const staying = without({ ...stored, plan: inParts }, [gone()], binding);
  const mark = lower("mark", [marked.part], types.int32, (sql) => `-1 - ${sql}`, { total: true });
  const nulls = [stored.id, ...stored.values].map(({ type }) => literal(null, type));
  const all = unionOf(
    [
      { plan: staying.plan, values: [stored.id, ...stored.values, stored.part] },
      computed(marked.plan, [...nulls, mark], binding),
    ],
    binding,
  );
  const order = [present(all.values.at(-1)), present(all.values[0])].map(ascending);
  binding.writes.push({ sink: { plan: all.plan, columns: all.values.slice(1), order }, output: outputOf(stream) });
  return () => ({ ...gone(), beside: nothingBeside });
}
