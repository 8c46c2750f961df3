// Hand-written plans, which let the runtime be tested apart from the compiler.
import { onTestFinished } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { types } from "#lib/types/data-type.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";

/** From { alias: type }, where a simple type may be given by name. */
export function columnsOf(columns) {
  return Object.entries(columns).map(([alias, type]) => ({ alias, type: types[type] ?? type }));
}

export function fieldsOf(columns) {
  return columnsOf(columns).map(({ alias, type }) => ({ name: alias, type, nullable: true }));
}

export const csv = { kind: "text", delimiter: ",", quoting: false, rowDelimiter: "\n", header: true };

export const toResult = { format: { kind: "result" }, target: { kind: "result" } };
export const toFile = (path) => ({ format: csv, target: { kind: "file", path } });

export function fromStage(name, stage, route, columns) {
  return { kind: "stage", name, stage, route, columns: columnsOf(columns) };
}

export function fromCsv(name, files, columns) {
  const scan = {
    format: { kind: "text", spelling: "sql", delimiter: ",", quoting: true, skipRows: 0 },
    fields: fieldsOf(columns),
    virtualFields: [],
    files: files.map(({ path, size, version }) => ({ path, size, version, virtualValues: [] })),
    columns: Object.keys(columns).map((alias, field) => ({ alias, field })),
  };
  return { kind: "files", name, scan };
}

/** Each stage is one step, which goes `to` an output or to a shuffle of that many partitions. */
export function planOf(...stages) {
  const outputs = [];
  const stageOf = ({ vertices = 1, inputs = [], sql, columns, to, repeatable = true }, index) => {
    const into =
      typeof to === "number"
        ? { kind: "shuffle", partitions: to }
        : { kind: "output", output: outputs.push({ ...to, fields: fieldsOf(columns) }) - 1 };
    const steps = [{ sql, reads: inputs.map(({ name }) => name), columns: columnsOf(columns), into }];
    return { name: `s${index}`, vertices, repeatable, inputs, steps, estimate: { rows: 0, bytes: 0 }, operators: [] };
  };
  return { version: 2, stages: stages.map(stageOf), outputs, catalogChanges: [] };
}

export function sourceOf(plan) {
  return { syntaxError: undefined, command: "SCRIPT", parameters: [], compile: async () => plan };
}

export async function openEngine(files = {}, options = {}) {
  const root = temporaryFolder(files);
  const engine = await EmbeddedEngine.open({ root, ...options });
  onTestFinished(() => engine.close());
  return { root, engine };
}

export async function rowsOf(result) {
  const batches = [];
  for await (const batch of result.rows()) batches.push(batch);
  return batches.flat();
}
