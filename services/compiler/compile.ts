// The compiler's door: script -> syntax -> bound plan -> optimised plan -> stage graph.

import { randomUUID } from "node:crypto";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { hideValuesSetting } from "#lib/cluster/erasure.ts";
import { present } from "#lib/errors/assert.ts";
import { tooComplex } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import { basisOf } from "#lib/plan/basis.ts";
import { changesStore } from "#lib/plan/commit.ts";
import { type JobPlan, jobPlanVersion } from "#lib/plan/job-plan.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { planField, planLines } from "#lib/plan/plan-lines.ts";
import type { ReuseTerms } from "#lib/plan/reuse.ts";
import type { RowCounts } from "#lib/plan/row-counts.ts";
import type { Follow } from "#lib/plan/step.ts";
import { checkSettings } from "#lib/session/definitions.ts";
import type { Settings } from "#lib/session/settings.ts";
import type { ParsedStatement } from "#lib/session/statement.ts";
import { advance, checkControl, type SessionEffect } from "#lib/session/transaction.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { listing } from "./binder/catalog/describe/listing.ts";
import { tableWrites } from "./binder/catalog/table-writes.ts";
import { type Binding, blaming, blamingAsync, connectorsOf, type Surroundings } from "./binder/context.ts";
import { returnRows, startBinding } from "./binder/job.ts";
import { within } from "./binder/script/definitions.ts";
import { bindScopeScript } from "./binder/script/statements.ts";
import { checkLevelChange, committedWithin, isolated } from "./binder/session/isolation.ts";
import { dropTemporary } from "./binder/session/session.ts";
import {
  catalogWithin,
  changesAnything,
  heldBack,
  mayWriteFiles,
  refuseEndWithChanges,
  transactionStart,
} from "./binder/session/transactions.ts";
import { bindSqlStatement } from "./binder/sql-statement.ts";
import { bindModule } from "./binder/user-code/declarations.ts";
import { connectionsUsed } from "./connections-used.ts";
import type { BoundStep } from "./continuous/step.ts";
import type { Library } from "./functions/library.ts";
import { checkColumns, optimize } from "./optimizer/optimize.ts";
import type { PlanCache } from "./plan-cache.ts";
import { cutIntoStages } from "./stages/cut.ts";
import { distribute, type Layout } from "./stages/distribute.ts";
import type { Explain, ScopeStatement, SqlStatement } from "./syntax/ast.ts";
import type { Token } from "./syntax/lexer.ts";
import { parseScopeScript } from "./syntax/scope/script.ts";
import {
  commandOf,
  embeddedScript,
  parseSqlStatement,
  settingsSetBy,
  splitSqlStatements,
} from "./syntax/sql/statement.ts";
import { inlineModule, type ModuleReference } from "./syntax/user-code.ts";

export type { Layout };

export interface CompileEnvironment extends Surroundings {
  readonly parameters: ReadonlyMap<string, string>;
  readonly layout: Layout;
  readonly now: Date;
  /** `settings` has what the earlier statements of the script have set. */
  readonly isInSession?: boolean | undefined;
  /** Names this run of the script, where its statements are not all compiled from one parsing. */
  readonly scriptRun?: string | undefined;
  /** Nothing of the session runs after this statement. */
  readonly endsSession?: boolean | undefined;
  readonly plans?: PlanCache | undefined;
  /** Of this statement's earlier runs. */
  readonly rowCounts?: RowCounts | undefined;
  /** Set where jobs share results. */
  readonly reuse?: ReuseTerms | undefined;
  /** Set to get the next step of a continuous job. */
  readonly follow?: Follow | undefined;
}

interface Compilation extends CompileEnvironment {
  /** All the text that a followed statement depends on. */
  readonly texts?: readonly string[];
}

export interface JobSource extends ParsedStatement {
  compile(environment: CompileEnvironment): Promise<JobPlan>;
}

interface Parsed extends Partial<SessionEffect> {
  readonly command: string;
  readonly parameters: readonly string[];
  readonly makesTemporary?: boolean;
  readonly mayRepeat?: boolean;
  readonly wire?: ParsedStatement["wire"];
  readonly returns?: boolean;
  /** Set where what is bound is only to be explained. */
  readonly explain?: Explain;
  /** Set where its spans lie in a text of its own. */
  readonly script?: Source;
  /** Loaded on demand, since a run needs only one dialect's. */
  library(): Promise<Library>;
  bind(parameters: ReadonlyMap<string, string>, binding: Binding): Promise<void>;
}

export function parseJobs(source: Source, dialect: Dialect): JobSource[] {
  if (dialect === "scope")
    return [
      jobSource(
        source,
        { start: 0, end: source.text.length },
        { prelude: [], settingsFrom: (initial) => initial },
        () => parseScope(source.text),
      ),
    ];
  let modules: readonly ModuleReference[] = [];
  const [effects, parsing]: [SessionEffect[], string] = [[], randomUUID()];
  return splitSqlStatements(source.text).flatMap((tokens) => {
    const [first, last, earlier] = [present(tokens[0]), present(tokens.at(-1)), modules];
    if (first.kind === "code") {
      modules = [...modules, inlineModule(first)];
      return [];
    }
    const prelude = earlier.map(({ span }) => span);
    const count = effects.length;
    const settingsFrom = (initial: Settings, run = parsing): Settings =>
      effects
        .slice(0, count)
        .reduce((now, effect, at) => advance(now, effect, initial, { id: `${run}/${at}` }), initial);
    return jobSource(source, { start: first.start, end: last.end }, { prelude, settingsFrom }, () => {
      const script = embeddedScript(tokens);
      if (script !== undefined) return parseEmbedded({ name: `DO in ${source.name}`, text: script });
      const statement = parseSqlStatement(tokens);
      if (statement.kind === "module") modules = [...modules, statement];
      const control = statement.kind === "session" ? statement.control : undefined;
      const effect = { sets: settingsSetBy(statement, source.text), control };
      if (control || Object.keys(effect.sets).length > 0) effects.push(effect);
      return { ...parseSql(statement, tokens, earlier), ...effect };
    });
  });
}

function externalsOf(statements: readonly ScopeStatement[]): string[] {
  return statements.flatMap((statement) => {
    if (statement.kind === "if") return statement.branches.flatMap(({ body }) => externalsOf(body));
    return statement.kind === "declare" && statement.external ? [statement.name.text.slice(1)] : [];
  });
}

function parseScope(text: string): Parsed {
  const { statements, placeholders } = parseScopeScript(text);
  return {
    command: "SCRIPT",
    parameters: [...new Set([...externalsOf(statements), ...placeholders])],
    library: async () => (await import("./functions/scope/library.ts")).scopeLibrary,
    async bind(parameters, binding) {
      const filled = placeholders.length > 0 ? parseScopeScript(text, parameters).statements : statements;
      return bindScopeScript(filled, parameters, binding);
    },
  };
}

function parseEmbedded(script: Source): Parsed {
  try {
    return { ...parseScope(script.text), command: "DO", script };
  } catch (error) {
    throw located(error, script);
  }
}

function parseSql(statement: SqlStatement, tokens: readonly Token[], modules: readonly ModuleReference[]): Parsed {
  const inner = statement.kind === "explain" ? statement.statement : statement;
  return {
    command: commandOf(statement),
    mayRepeat:
      /^(?:SELECT|INSERT|UPSERT|UPDATE|DELETE|MERGE|COPY|VACUUM)$/.test(commandOf(inner)) &&
      !("overwrite" in inner && inner.overwrite),
    wire: statement.kind === "wire" ? statement.request : undefined,
    returns:
      statement.kind === "changes" &&
      (statement.body.kind === "query" || ("returning" in statement.body && !!statement.body.returning)),
    ...(statement.kind === "explain" && { explain: statement }),
    makesTemporary: ("temporary" in inner && inner.temporary) || tokens.some(({ text }) => text === "pg_temp"),
    // Those of a PREPARE get their values from EXECUTE.
    parameters:
      inner.kind === "prepare"
        ? []
        : [...new Set(tokens.filter((token) => token.kind === "variable").map((token) => token.text))],
    library: async () => (await import("./functions/sql/library.ts")).sqlLibrary,
    async bind(parameters, binding) {
      for (const module of modules) await bindModule(module, binding);
      return bindSqlStatement(inner, parameters, binding);
    },
  };
}

function located(error: unknown, source: Source): unknown {
  // The limits on syntax bound each statement, but not what several of them make when they are put together.
  if (error instanceof RangeError && error.message.includes("call stack")) return tooComplex();
  if (error instanceof OrreryError && error.span) error.place ??= placeOf(source, error.span);
  return error;
}

function jobSource(
  source: Source,
  span: Span,
  before: Pick<JobSource, "prelude" | "settingsFrom">,
  parse: () => Parsed,
): JobSource {
  const unparsed = { ...before, span, command: "", parameters: [], sets: {}, makesTemporary: false };
  try {
    const parsed = parse();
    const compile = async (environment: CompileEnvironment): Promise<JobPlan> => {
      const { settings: given = {}, isInSession, scriptRun } = environment;
      const settings = checkSettings(isInSession ? given : before.settingsFrom(given, scriptRun));
      const whole = parsed.script ? { start: 0, end: parsed.script.text.length } : span;
      await within(source, () => blaming(span, () => checkControl(settings, parsed.control)));
      await within(source, () => blaming(span, () => checkLevelChange(environment.catalog, settings, parsed.control)));
      const catalog = catalogWithin(environment.catalog, settings, parsed.control);
      const partitions = Number(settings.partitions) || environment.layout.partitions;
      const committed = committedWithin(environment.catalog, settings);
      const own = { ...environment, settings, catalog, committed, layout: { ...environment.layout, partitions } };
      const { script = source } = parsed;
      const compileIn = (each: Compilation): Promise<JobPlan> =>
        compileParsed(parsed, script, whole, each).catch((error: unknown) => Promise.reject(located(error, script)));
      if (own.follow) {
        const texts = [...before.prelude, span].map(({ start, end }) => source.text.slice(start, end).trim());
        return compileIn({ ...own, places: new Map(), reuse: undefined, texts });
      }
      const isQuery = parsed.command === "SELECT" && before.prelude.length === 0;
      const plan =
        (isQuery && own.plans?.planOf(source.text.slice(span.start, span.end), own, compileIn)) || compileIn(own);
      return isolated(await plan, parsed, environment.catalog, settings, environment.now);
    };
    const { command, parameters, sets = {}, control, wire, returns, makesTemporary = false } = parsed;
    return {
      ...unparsed,
      syntaxError: undefined,
      command,
      parameters,
      sets,
      control,
      wire,
      returns,
      makesTemporary,
      compile,
    };
  } catch (error) {
    const syntaxError = located(error, source);
    if (!(syntaxError instanceof OrreryError)) throw syntaxError;
    return { ...unparsed, syntaxError, compile: () => Promise.reject(syntaxError) };
  }
}

async function compileParsed(parsed: Parsed, source: Source, span: Span, environment: Compilation): Promise<JobPlan> {
  const library = await parsed.library();
  const planOf = async (bind: (binding: Binding) => Promise<void> | void): Promise<JobPlan> => {
    const { endsSession, settings = {}, catalog, now } = environment;
    const began = transactionStart(catalog, settings) ?? now.getTime();
    const bindIn = async (seen: CatalogSnapshot): Promise<Binding> => {
      const binding = startBinding(library, { ...environment, catalog: seen }, { began: new Date(began), now }, source);
      await bind(binding);
      return binding;
    };
    const binding = await bindIn(catalog);
    const { follow, texts = [], parameters } = environment;
    const request = follow && { ...follow, texts, parameters, now, bindIn };
    const step =
      request &&
      (await blamingAsync(span, async () => (await import("./continuous/step.ts")).bindStep(request, binding, span)));
    if (step?.facts.isIdle)
      return { version: jobPlanVersion, stages: [], outputs: [], catalogChanges: [], step: step.facts };
    if (endsSession) refuseEndWithChanges(binding, parsed.control);
    // The dropping of temporary tables at the end is no change that a mode forbids.
    const isOnlyDropping = endsSession && !changesAnything(binding);
    if (endsSession) dropTemporary(true, binding);
    const plan = await planBound(binding, span, environment, step);
    const { tables, objects } = binding.catalog;
    plan.basis = basisOf(environment.layout, catalog, { tables: tables.asked, objects: objects.asked });
    if (parsed.mayRepeat && changesStore(plan) && !plan.code) plan.mayRepeat = true;
    return parsed.control || isOnlyDropping
      ? plan
      : blaming(span, () => heldBack(plan, settings, parsed.command, began));
  };
  const plan = await planOf((binding) => parsed.bind(environment.parameters, binding));
  const { explain } = parsed;
  if (!explain || explain.analyze) return explain ? { ...plan, analyzed: true } : plan;
  const lines = planLines(plan, { code: explain.verbose }).map((line) => [line]);
  const explained = await planOf((binding) => returnRows(listing([planField], lines, binding), binding));
  return { ...explained, ...(plan.parameterTypes && { parameterTypes: plan.parameterTypes }) };
}

async function planBound(
  binding: Binding,
  span: Span,
  environment: CompileEnvironment,
  step: BoundStep | undefined,
): Promise<JobPlan> {
  const added = await tableWrites(binding);
  const bound = [...binding.writes, ...added];
  if (step) bound.push(...step.writes(bound.length));
  const { writes, shared } =
    binding.tally.counterCalls > 0
      ? await blamingAsync(span, async () => (await import("./binder/catalog/draws.ts")).withDraws(bound, binding))
      : { writes: bound, shared: binding.shared };
  const { ids, catalog, warnings } = binding;
  const all = { outputs: writes.map(({ output }) => output), catalogChanges: catalog.changes, registrations: [] };
  const { outputs, catalogChanges, registrations } =
    catalog.attached.size === 0
      ? all
      : await blamingAsync(span, async () =>
          (await import("./binder/catalog/attached/changes.ts")).sortChanges(all.outputs, binding),
        );
  const reuse = environment.reuse && {
    ...environment.reuse,
    mayWrite: environment.reuse.mayWrite && mayWriteFiles(environment.settings ?? {}),
    now: environment.now.getTime(),
    addOutput: (output: JobOutput) => void outputs.push(output),
  };
  const context = { ...environment, ids, reuse };
  const optimized = await optimize({ shared, sinks: writes.map(({ sink }) => sink) }, context);
  const distributed = distribute(optimized, outputs, context);
  checkColumns(distributed, "distribute");
  const { resourceFiles: resources, code } = binding.modules;
  const stages = cutIntoStages(distributed, !binding.settings[hideValuesSetting]).map((stage) =>
    stage.code && resources.length > 0 ? { ...stage, resources } : stage,
  );
  const plan: JobPlan = {
    ...{ version: jobPlanVersion, stages, outputs, catalogChanges },
    ...(warnings.length > 0 && { warnings }),
    ...(step && { step: step.facts }),
    ...(registrations.length > 0 && { registrations }),
    ...(binding.parameterTypes.length > 0 && { parameterTypes: binding.parameterTypes }),
    ...(stages.some((stage) => stage.code) && { code }),
  };
  const connections = await blamingAsync(span, () => connectionsUsed(plan, connectorsOf(binding)));
  return connections ? { ...plan, connections } : plan;
}
