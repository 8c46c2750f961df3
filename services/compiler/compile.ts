// The compiler's door: script -> syntax -> bound plan -> optimised plan -> stage graph.
import { tooComplex } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import { type JobPlan, jobPlanVersion } from "#lib/plan/job-plan.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { Binding, Surroundings } from "./binder/context.ts";
import { type Effects, startBinding } from "./binder/job.ts";
import { bindScopeScript } from "./binder/scope-script.ts";
import { bindSqlStatement } from "./binder/sql-statement.ts";
import type { Library } from "./functions/library.ts";
import { checkColumns, optimize } from "./optimizer/optimize.ts";
import { cutIntoStages } from "./stages/cut.ts";
import { distribute, type Layout } from "./stages/distribute.ts";
import type { Token } from "./syntax/lexer.ts";
import { parseScopeScript } from "./syntax/scope/script.ts";
import { parseSqlStatement, splitSqlStatements } from "./syntax/sql/statement.ts";

export type { Layout };

export interface CompileEnvironment extends Surroundings {
  readonly parameters: ReadonlyMap<string, string>;
  readonly layout: Layout;
  readonly now: Date;
}

/** What becomes one job: a whole SCOPE script, or one SQL statement. */
export interface JobSource {
  /** Set if it does not parse; `compile` then throws it. */
  readonly syntaxError: OrreryError | undefined;
  /** Such as `SELECT`, `INSERT`, `CREATE TABLE` or `SCRIPT`. */
  readonly command: string;
  /** The names that a caller may set. */
  readonly parameters: readonly string[];
  compile(environment: CompileEnvironment): Promise<JobPlan>;
}

interface Parsed {
  readonly command: string;
  readonly parameters: readonly string[];
  /** Loaded on demand, since a run needs only one dialect's. */
  library(): Promise<Library>;
  bind(parameters: ReadonlyMap<string, string>, binding: Binding): Promise<Effects>;
}

export function parseJobs(source: Source, dialect: Dialect): JobSource[] {
  if (dialect === "scope") return [jobSource(source, () => parseScope(source.text))];
  return splitSqlStatements(source.text).map((tokens) => jobSource(source, () => parseSql(tokens)));
}

function parseScope(text: string): Parsed {
  const statements = parseScopeScript(text);
  return {
    command: "SCRIPT",
    parameters: statements.flatMap((statement) =>
      statement.kind === "declare" && statement.external ? [statement.name.text.slice(1)] : [],
    ),
    library: async () => (await import("./functions/scope/library.ts")).scopeLibrary,
    bind: (parameters, binding) => bindScopeScript(statements, parameters, binding),
  };
}

const commands = { query: "SELECT", insert: "INSERT", "create-table": "CREATE TABLE", "drop-table": "DROP TABLE" };

function parseSql(tokens: readonly Token[]): Parsed {
  const statement = parseSqlStatement(tokens);
  return {
    command: commands[statement.kind],
    parameters: [...new Set(tokens.filter((token) => token.kind === "variable").map((token) => token.text))],
    library: async () => (await import("./functions/sql/library.ts")).sqlLibrary,
    bind: (parameters, binding) => bindSqlStatement(statement, parameters, binding),
  };
}

function located(error: unknown, source: Source): unknown {
  // The limits on syntax bound each statement, but not what several of them make when they are put together.
  if (error instanceof RangeError && error.message.includes("call stack")) return tooComplex();
  if (error instanceof OrreryError && error.span) error.place ??= placeOf(source, error.span);
  return error;
}

function jobSource(source: Source, parse: () => Parsed): JobSource {
  try {
    const parsed = parse();
    const compile = (environment: CompileEnvironment): Promise<JobPlan> =>
      compileParsed(parsed, environment).catch((error: unknown) => Promise.reject(located(error, source)));
    return { syntaxError: undefined, command: parsed.command, parameters: parsed.parameters, compile };
  } catch (error) {
    const syntaxError = located(error, source);
    if (!(syntaxError instanceof OrreryError)) throw syntaxError;
    return { syntaxError, command: "", parameters: [], compile: () => Promise.reject(syntaxError) };
  }
}

async function compileParsed(parsed: Parsed, environment: CompileEnvironment): Promise<JobPlan> {
  const binding = startBinding(await parsed.library(), environment, environment.now);
  const { writes, catalogChanges } = await parsed.bind(environment.parameters, binding);
  const { ids, shared } = binding;
  const outputs = writes.map(({ output }) => output);
  const optimized = await optimize({ shared, sinks: writes.map(({ sink }) => sink) }, { ...environment, ids });
  const distributed = distribute(optimized, outputs, environment.layout, ids);
  checkColumns(distributed, "distribute");
  return { version: jobPlanVersion, stages: cutIntoStages(distributed), outputs, catalogChanges: [...catalogChanges] };
}
