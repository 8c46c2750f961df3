// Turns a bound script into the next step of its continuous job.

import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { noSteps, progressFormat } from "#lib/catalog/progress.ts";
import type { Table } from "#lib/catalog/table.ts";
import { isRemote } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { cannotResume, notIncremental } from "#lib/errors/codes/continuous.ts";
import type { Span } from "#lib/errors/source.ts";
import { pathOfTarget } from "#lib/plan/output.ts";
import { type Follow, noWatermark, type ProgressTarget, type StepFacts } from "#lib/plan/step.ts";
import { types } from "#lib/types/data-type.ts";
import { typeKey } from "#lib/types/forms.ts";
import { isPackage, readPackage } from "#lib/user-code/package.ts";
import { rowsOver, storedRows } from "../binder/catalog/table-rows.ts";
import { tableWrite } from "../binder/catalog/table-writes.ts";
import type { Binding } from "../binder/context.ts";
import { sinkOf, type Write } from "../binder/job.ts";
import { withSingleUsesInlined } from "../optimizer/inline-shared.ts";
import { type Column, literal } from "../plan/expr.ts";
import { isMergeable } from "../plan/merging.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { mapProgram, type Program, type Sink } from "../plan/program.ts";
import { transformUp } from "../plan/traverse.ts";
import type { QueryBody } from "../syntax/ast.ts";
import { type Additions, findAdditions, isWrittenBy, restricted } from "./inputs.ts";
import { appending, checkOutputs, checkSecondRun, checkSetsAreEmpty, mergeSmallFiles } from "./outputs.ts";
import { createOwnTable, findOwnTable, signatureOf, startOver } from "./own-table.ts";
import { type Proof, prove } from "./prove.ts";
import { stepOfWindows, type WindowStep } from "./windows.ts";

export interface StepRequest extends Follow {
  /** The statement, with all the text that it depends on. */
  readonly texts: readonly string[];
  readonly parameters: ReadonlyMap<string, string>;
  readonly now: Date;
  /** Binds the script again. */
  bindIn(catalog: CatalogSnapshot): Promise<Binding>;
}

export interface BoundStep {
  readonly facts: StepFacts;
  /** What it writes after the script's own outputs, of which there are so many. */
  writes(ownOutputs: number): Write[];
}

const mostNamed = 5;

/** The script's rows, before its tables' constraints are put over them. */
function programOf({ shared, writes, catalog }: Binding): Program {
  const inserted = [...catalog.newRows.values()].flat().map(({ relation }) => sinkOf(relation));
  return { shared, sinks: [...writes.map(({ sink }) => sink), ...inserted] };
}

function adopt({ shared, sinks }: Program, binding: Binding, change: (write: Write) => Write): void {
  const left = [...sinks];
  binding.shared.splice(0, Infinity, ...shared);
  for (const [at, { output }] of binding.writes.entries())
    binding.writes[at] = change({ output, sink: present(left.shift()) });
  for (const batches of binding.catalog.newRows.values()) {
    for (const [at, rows] of batches.entries())
      batches[at] = { ...rows, relation: { ...rows.relation, plan: present(left.shift()).plan } };
  }
}

const isUndeclared = (node: QueryBody): boolean => node.kind === "file" || (node.kind === "extract" && node.open);

/** Files are followed, unless they are a managed table's or are named as lookups. */
function follower({ lookups = [] }: Follow, { catalog, sources }: Binding): (scan: Scan, span: Span) => boolean {
  const undeclared = [...sources].flatMap(([node, { source }]) => (isUndeclared(node as QueryBody) ? source : []));
  return ({ name, source, feed }, span) => {
    if (feed) return !lookups.includes(name);
    const { format, table, files } = source;
    const isManaged = table !== undefined && !catalog.tables.get(table)?.external;
    if (isManaged || format.kind === "postgres" || lookups.includes(name)) return false;
    const refuse = (reason: string, hint: string): Error => notIncremental(reason).at(span).hinting(hint);
    const asLookup = `if it is only looked up, say --lookup '${name}'`;
    if (files.some(({ path }) => isRemote(path))) throw refuse(`${name} lies in another system`, asLookup);
    if ((format.kind === "text" || format.kind === "json") && undeclared.includes(source))
      throw refuse(
        `the types of ${name} are inferred from all of its rows, so new rows could change them`,
        `declare its columns in an EXTRACT or with CREATE EXTERNAL TABLE; ${asLookup}`,
      );
    if (format.kind === "text" && format.skipLastRows)
      throw refuse(`the last rows of ${name} are skipped, and a growing file has none`, asLookup);
    return true;
  };
}

function checkInputs({ followed, lookups }: Proof, request: Follow, written: readonly Table[]): void {
  const unknown = request.lookups?.find((name) => !lookups.some((scan) => scan.name === name));
  if (unknown !== undefined) {
    const names = [...new Set(followed.map(({ name }) => name))].join("; ");
    throw notIncremental(`the script does not read the lookup ${unknown}`).hinting(`it follows ${names}`);
  }
  const own = written.find(({ name }) => [...followed, ...lookups].some(({ source }) => source.table === name));
  if (own) throw notIncremental(`the script reads the table ${own.name}, which it writes`);
}

function writtenTables({ writes, catalog }: Binding): Table[] {
  const external = writes.map(({ output: { target } }) => target.kind === "folder" && target.table?.id);
  return [...catalog.tables.values()].filter(({ id }) => catalog.newRows.has(id) || external.includes(id));
}

/** A source map has the path by which the script was named. */
function withoutSourceMap([name, file]: [string, string | { readonly path: string }]): [string, unknown] {
  return [name, typeof file === "string" && isPackage(file) ? readPackage(file, name).code : file];
}

function signed(request: StepRequest, { followed, windowing }: Proof, binding: Binding): Record<string, string> {
  const { objects } = binding.catalog;
  const { keys = [], reductions = [] } = windowing?.node ?? {};
  return signatureOf({
    "its script": request.texts,
    "a module or resource of its script": Object.entries(binding.script.files ?? {})
      .map(withoutSourceMap)
      .sort(),
    "a view, routine or module that it uses": [...objects.asked]
      .sort()
      .flatMap((key) => objects.get(key)?.definition?.text ?? []),
    "its parameters": [[...request.parameters].sort(), binding.timeZone],
    "its inputs": [...new Set(followed.map(({ name }) => name))].sort(),
    "its outputs": [
      writtenTables(binding)
        .map(({ id }) => id)
        .sort(),
      binding.writes.map(({ output }) => pathOfTarget(output.target)),
    ],
    "the merging of its windows": reductions.map(isMergeable),
    "the columns of its windows": [...keys, ...reductions.flatMap(({ column, args }) => [column, ...args])].map(
      ({ type }) => typeKey(type),
    ),
  });
}

function noCounts({ ids }: Binding): Sink {
  const columns = [ids.column("late rows", types.int64), ids.column("watermark", types.int64)];
  const row = [0, noWatermark].map((value) => literal(value, types.int64));
  return { plan: { kind: "values", columns, rows: [row] }, columns, order: [] };
}

function rewritten(
  program: Program,
  { followed, windowing }: Proof,
  additions: Additions,
  terms: Omit<Parameters<typeof stepOfWindows>[3], "define">,
): { program: Program; windows: WindowStep | undefined } {
  const sources = new Set(followed.map(({ source }) => source));
  let windows: WindowStep | undefined;
  // Inlining brings a window's time within reach of its grouping.
  const stepped = mapProgram(withSingleUsesInlined(program, terms.ids), (plan, define) =>
    transformUp(plan, (node): Plan => {
      if (node.kind === "scan") return sources.has(node.source) ? restricted(node, additions) : node;
      if (node.kind !== "aggregate" || node.reductions !== windowing?.node.reductions) return node;
      windows = stepOfWindows(node, windowing, windowing.span, { ...terms, define });
      return windows.closed;
    }),
  );
  return { program: stepped, windows };
}

/** Changes the binding in place. Unless the step is idle, `writes` must be part of its plan. */
export async function bindStep(request: StepRequest, binding: Binding, span: Span): Promise<BoundStep> {
  const [{ name: job, until }, { ids, surroundings }] = [request, binding];
  const { workspace, signal, places } = surroundings;
  checkOutputs(binding, span);
  const [bound, written] = [programOf(binding), writtenTables(binding)];
  const proof = prove(bound, follower(request, binding), present(places), span);
  checkInputs(proof, request, written);
  const signature = signed(request, proof, binding);
  let table = findOwnTable(job, signature, binding);
  if (!table) {
    await checkSecondRun(binding, request.bindIn);
    await checkSetsAreEmpty(binding);
  }
  const { tally = noSteps, positions = {} } = table?.progress ?? {};

  const closes = until === "closed";
  const hint = `only appending is followed: put back what it held, or ${startOver(job)}`;
  const search = {
    workspace,
    signal,
    now: request.now.getTime(),
    isComplete: closes || !!tally.isClosed,
    hint,
    restart: startOver(job),
  };
  const additions = await findAdditions(proof.followed, positions, search);
  const paths = [...additions.parts.keys()];
  if (tally.isClosed && paths[0])
    throw cannotResume(job, `it was closed, and ${paths[0]} has grown since`).hinting(startOver(job));
  const isIdle = paths.length === 0 && (!closes || !!tally.isClosed);
  const facts = { tally, isIdle, unfinished: additions.unfinished.sort().slice(0, mostNamed) };
  if (isIdle) return { facts, writes: () => [] };

  const ownTable = (like: readonly Column[]): Table => {
    table ??= createOwnTable(job, like, binding);
    return table;
  };
  const stored = (like: readonly Column[]): Sink => sinkOf(storedRows(ownTable(like), ownTable(like).files, binding));
  const terms = { ids, watermark: tally.watermark, closesAll: closes, stored };
  const { program, windows } = rewritten(bound, proof, additions, terms);
  const own = ownTable([]);
  const tag = `-${own.id.slice(0, 8)}-`;
  const echo = paths.find((path) => isWrittenBy(tag, path));
  if (echo) throw notIncremental(`it follows ${echo}, which it has written itself`);
  adopt(program, binding, (write) => appending(write, tally.steps + 1, tag));

  const bytes = [...additions.parts.values()].reduce((sum, { start = 0, size }) => sum + size - start, tally.bytes);
  const advance = {
    ...{ format: progressFormat, signature, after: tally.steps },
    tally: { ...tally, steps: tally.steps + 1, bytes, ...(closes && { isClosed: true }) },
    positions: additions.positions,
    forgotten: additions.forgotten,
  };
  const writes = (ownOutputs: number): Write[] => {
    const target: ProgressTarget = {
      ...{ kind: "progress", name: own.name, tableId: own.id, revision: own.revision, advance, ownOutputs },
      removed: own.files.map(({ path }) => path),
      arrived: additions.arrived,
    };
    const counts = windows?.counts ?? noCounts(binding);
    const fields = counts.columns.map(({ name, type }) => ({ name, type, nullable: false }));
    const open = windows && rowsOver(windows.open.plan, windows.open.columns, own, binding);
    return [
      { sink: counts, output: { format: { kind: "result" }, fields, target } },
      ...(open ? [tableWrite({ relation: open, partitions: [] }, own, binding)] : []),
      ...written.flatMap((each) => mergeSmallFiles(each, binding)),
    ];
  };
  return { facts, writes };
}
