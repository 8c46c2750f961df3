// The columns that folders such as `day=2027-01-03/shop=north` give to the files in them.
import { posix } from "node:path";
import { parsePartitionStep } from "#lib/catalog/hive-paths.ts";
import { type DataType, type Field, types } from "#lib/types/data-type.ts";
import { virtualValue } from "./virtual-values.ts";

export interface PathValue {
  readonly name: string;
  readonly value: string | null;
  /** The folder that gives it. */
  readonly folder: string;
}

/** Only steps below the location count, or below its last step without a wildcard. */
export function pathValues(path: string, location: string): PathValue[] {
  const [steps, written] = [posix.dirname(path).split("/"), location.replace(/\/$/, "").split("/")];
  const shared = written.findIndex((step, at) => step !== steps[at]);
  return steps.flatMap((step, at) => {
    const parsed = at >= (shared < 0 ? written.length : shared) && parsePartitionStep(step);
    return parsed ? { ...parsed, folder: steps.slice(0, at + 1).join("/") } : [];
  });
}

/** Text, unless every value reads back just as it is spelled. */
function typeOf(values: readonly (string | null)[]): DataType {
  const texts = [...new Set(values)].filter((value) => value !== null);
  const fits = (type: DataType): boolean =>
    texts.every((text) => virtualValue([{ part: undefined, text }], type) === text);
  return (texts.length > 0 && [types.int64, types.date].find(fits)) || types.text;
}

/** Those that every file has, in one order, and that the files do not hold themselves. */
export function impliedPartitions(
  files: readonly { path: string }[],
  location: string,
  held: readonly Field[],
): Field[] {
  const all = files.map(({ path }) => pathValues(path, location));
  const names = all[0]?.map(({ name }) => name) ?? [];
  const isAlike = (values: PathValue[]): boolean =>
    values.length === names.length && values.every(({ name }, at) => name === names[at]);
  if (!all.every(isAlike) || new Set(names).size < names.length) return [];
  return names.flatMap((name, at) =>
    held.some((field) => field.name.toLowerCase() === name.toLowerCase())
      ? []
      : { name, type: typeOf(all.map((values) => values[at]?.value ?? null)), nullable: true },
  );
}
