// The compiler's door: script -> syntax -> bound plan -> optimised plan -> stage graph.

import { present } from "#lib/errors/assert.ts";
import { tooComplex } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import { type JobPlan, jobPlanVersion } from "#lib/plan/job-plan.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { tableWrites } from "./binder/catalog/table-rows.ts";
import type { Binding, Surroundings } from "./binder/context.ts";
import { startBinding } from "./binder/job.ts";
import { bindScopeScript } from "./binder/script/statements.ts";
import { bindSqlStatement } from "./binder/sql-statement.ts";
import { bindModule } from "./binder/user-code/declarations.ts";
import type { Library } from "./functions/library.ts";
import { checkColumns, optimize } from "./optimizer/optimize.ts";
import { cutIntoStages } from "./stages/cut.ts";
import { distribute, type Layout } from "./stages/distribute.ts";
import type { ScopeStatement, SqlStatement } from "./syntax/ast.ts";
import type { Token } from "./syntax/lexer.ts";
import { parseScopeScript } from "./syntax/scope/script.ts";
import { parseSqlStatement, splitSqlStatements } from "./syntax/sql/statement.ts";
import { inlineModule, type ModuleReference } from "./syntax/user-code.ts";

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
  readonly span: Span;
  /** The modules that are named before it in its script, and so belong to it too. */
  readonly prelude: readonly Span[];
  compile(environment: CompileEnvironment): Promise<JobPlan>;
}

interface Parsed {
  readonly command: string;
  readonly parameters: readonly string[];
  /** Loaded on demand, since a run needs only one dialect's. */
  library(): Promise<Library>;
  bind(parameters: ReadonlyMap<string, string>, binding: Binding): Promise<void>;
}

export function parseJobs(source: Source, dialect: Dialect): JobSource[] {
  if (dialect === "scope")
    return [jobSource(source, { start: 0, end: source.text.length }, [], () => parseScope(source.text))];
  let modules: readonly ModuleReference[] = [];
  return splitSqlStatements(source.text).flatMap((tokens) => {
    const [first, last, earlier] = [present(tokens[0]), present(tokens.at(-1)), modules];
    if (first.kind === "code") {
      modules = [...modules, inlineModule(first)];
      return [];
    }
    const prelude = earlier.map(({ span }) => span);
    return jobSource(source, { start: first.start, end: last.end }, prelude, () => {
      const statement = parseSqlStatement(tokens);
      if (statement.kind === "module") modules = [...modules, statement];
      return parseSql(statement, tokens, earlier);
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

const commands = {
  query: "SELECT",
  insert: "INSERT",
  "create-table": "CREATE TABLE",
  "drop-table": "DROP TABLE",
  create: "CREATE MODULE",
  drop: "DROP MODULE",
  module: "REFERENCE MODULE",
};

function parseSql(statement: SqlStatement, tokens: readonly Token[], modules: readonly ModuleReference[]): Parsed {
  return {
    command: commands[statement.kind],
    parameters: [...new Set(tokens.filter((token) => token.kind === "variable").map((token) => token.text))],
    library: async () => (await import("./functions/sql/library.ts")).sqlLibrary,
    async bind(parameters, binding) {
      for (const module of modules) await bindModule(module, binding);
      return bindSqlStatement(statement, parameters, binding);
    },
  };
}

function located(error: unknown, source: Source): unknown {
  // The limits on syntax bound each statement, but not what several of them make when they are put together.
  if (error instanceof RangeError && error.message.includes("call stack")) return tooComplex();
  if (error instanceof OrreryError && error.span) error.place ??= placeOf(source, error.span);
  return error;
}

function jobSource(source: Source, span: Span, prelude: readonly Span[], parse: () => Parsed): JobSource {
  try {
    const parsed = parse();
    const compile = (environment: CompileEnvironment): Promise<JobPlan> =>
      compileParsed(parsed, source, environment).catch((error: unknown) => Promise.reject(located(error, source)));
    return { syntaxError: undefined, command: parsed.command, parameters: parsed.parameters, span, prelude, compile };
  } catch (error) {
    const syntaxError = located(error, source);
    if (!(syntaxError instanceof OrreryError)) throw syntaxError;
    return { syntaxError, command: "", parameters: [], span, prelude, compile: () => Promise.reject(syntaxError) };
  }
}

async function compileParsed(parsed: Parsed, source: Source, environment: CompileEnvironment): Promise<JobPlan> {
  const binding = startBinding(await parsed.library(), environment, environment.now, source);
  await parsed.bind(environment.parameters, binding);
  const writes = [...binding.writes, ...tableWrites(binding)];
  const { ids, shared, catalog, warnings } = binding;
  const outputs = writes.map(({ output }) => output);
  const optimized = await optimize({ shared, sinks: writes.map(({ sink }) => sink) }, { ...environment, ids });
  const distributed = distribute(optimized, outputs, environment.layout, ids);
  checkColumns(distributed, "distribute");
  const { resourceFiles: resources, code } = binding.modules;
  const stages = cutIntoStages(distributed).map((stage) =>
    stage.code && resources.length > 0 ? { ...stage, resources } : stage,
  );
  const plan = { version: jobPlanVersion, stages, outputs, ...(warnings.length > 0 && { warnings }) } as const;
  return { ...plan, catalogChanges: catalog.changes, ...(stages.some((stage) => stage.code) && { code }) };
}
