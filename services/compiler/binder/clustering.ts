// The layout that a script asks of a table or a structured stream.
import { randomUUID } from "node:crypto";
import { present } from "#lib/errors/assert.ts";
import { badOption, invalidQuery, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { type Clustering, hashPartitioning, maxPartitions, type Partitioning } from "#lib/plan/clustering.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { type Field, isNested } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { canPartitionBy, hashVersion, keyClass } from "#lib/types/partition-keys.ts";
import type { Sink } from "../plan/program.ts";
import type { ClusterClause, Expression, Name, StreamClauses } from "../syntax/ast.ts";
import { evaluateConstant } from "./constants.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { resolveStreamPath } from "./extract.ts";
import type { Write } from "./job.ts";
import { refuseDuplicates, requireColumn } from "./scope.ts";

/** A power of two, so that it can meet most other counts. */
const defaultPartitions = 16;
const millisecondsPerDay = 86_400_000;
const maxExpiryDays = 36_500;

export async function bindClustering(
  node: ClusterClause,
  fields: readonly Field[],
  binding: Binding,
): Promise<Clustering> {
  const positionsOf = (clause: string, names: readonly Name[], allows: (type: Field["type"]) => boolean): number[] => {
    refuseDuplicates("column", names);
    return names.map((name) => {
      const field = requireColumn(fields, name);
      if (allows(field.type)) return fields.indexOf(field);
      const type = typeName(field.type, binding.library.dialect);
      throw typeMismatch(`${clause} cannot take "${field.name}", of type ${type}`).at(name.span);
    });
  };
  const keys = positionsOf("CLUSTERED BY", node.keys, canPartitionBy);
  const sortedBy = positionsOf(
    "SORTED BY",
    node.sortedBy.map(({ name }) => name),
    (type) => !isNested(type),
  ).map((field, index) => ({ field, descending: present(node.sortedBy[index]).descending }));
  if (keys.length === 0) return { sortedBy };
  const partitions = node.into ? await partitionCount(node.into, binding) : defaultPartitions;
  if (node.method !== "range") return { partitioning: hashPartitioning(fields, keys, partitions), sortedBy };
  return { partitioning: { kind: "range", hashVersion, keys, partitions, group: `range-${randomUUID()}` }, sortedBy };
}

async function partitionCount(node: Expression, binding: Binding): Promise<number> {
  const { value } = await evaluateConstant(node, "a number of partitions", undefined, binding);
  if (/^[1-9]\d*$/.test(value ?? "") && Number(value) <= maxPartitions) return Number(value);
  throw invalidQuery(`INTO takes a whole number from 1 to ${maxPartitions}`).at(node.span);
}

/** A layout's order replaces the query's. Null sorts last. */
export function inLayout(sink: Sink, clustering: Clustering | undefined): Sink {
  if (!clustering?.sortedBy.length) return sink;
  const order = clustering.sortedBy.map(({ field, descending }) => ({
    column: present(sink.columns[field]),
    descending,
    nullsFirst: false,
  }));
  return { ...sink, order };
}

export async function bindStreamOutput(
  node: StreamClauses,
  sink: Sink,
  { fields, target }: Pick<JobOutput, "fields" | "target">,
  binding: Binding,
): Promise<Write> {
  if (target.kind !== "file") {
    throw notSupported("{*} in the path of a structured stream").hinting("one stream holds all of its partitions");
  }
  let { partitioning, sortedBy } = await bindClustering(node, fields, binding);
  const { reference, expiry } = node;
  if (reference) {
    const own = partitioning;
    partitioning = await blamingAsync(reference.span, () => referenced(node, reference, own, fields, binding));
  }
  if (partitioning?.kind === "range" && sortedBy.length + sink.order.length === 0) {
    sortedBy = partitioning.keys.map((field) => ({ field, descending: false }));
  }
  const clustering = { partitioning, sortedBy };
  const lifetime = expiry && { lifetimeMs: await lifetimeOf(expiry, binding) };
  return {
    sink: inLayout(sink, clustering),
    output: { format: { kind: "structured" }, fields, clustering, target: { ...target, ...lifetime } },
  };
}

/** The other stream's partitioning, on this one's keys. */
async function referenced(
  { method, into }: StreamClauses,
  path: Expression,
  own: Partitioning | undefined,
  fields: readonly Field[],
  binding: Binding,
): Promise<Partitioning> {
  if (!own) throw invalidQuery("REFERENCE needs CLUSTERED BY, to say which columns match the other stream's keys");
  const { name, source, clustering } = await resolveStreamPath(path, binding);
  const other = clustering?.partitioning;
  if (!other) throw invalidQuery(`${name} has no partitioning to copy`);
  if ((method && method !== other.kind) || (into && own.partitions !== other.partitions)) {
    throw invalidQuery(`${name} is ${other.kind.toUpperCase()} CLUSTERED INTO ${other.partitions}`).hinting(
      "leave out HASH, RANGE and INTO, which REFERENCE decides",
    );
  }
  const mine = own.keys.map((key) => present(fields[key]).type);
  const theirs = other.keys.map((key) => present(source.fields[key]).type);
  if (mine.map(keyClass).join() !== theirs.map(keyClass).join()) {
    const [given, wanted] = [mine, theirs].map((keys) => keys.map((type) => typeName(type, "scope")).join(", "));
    throw typeMismatch(`the keys are (${given}), but those of ${name} are (${wanted})`).hinting(
      "give them the same types; decimals also need the same scale",
    );
  }
  return { ...other, keys: own.keys };
}

async function lifetimeOf(node: Expression, binding: Binding): Promise<number> {
  const { value } = await evaluateConstant(node, "an expiry", undefined, binding);
  const days = /^\d+(?:\.\d+)?$/.test(value ?? "") ? Number(value) : 0;
  if (days > 0 && days <= maxExpiryDays) return Math.ceil(days * millisecondsPerDay);
  throw badOption(`STREAMEXPIRY takes a number of days, above 0 and up to ${maxExpiryDays}, such as "30"`).at(
    node.span,
  );
}
