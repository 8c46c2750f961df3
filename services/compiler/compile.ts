import type { CatalogSnapshot } from "#lib/catalog/table.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import type { Source } from "#lib/errors/source.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { Dialect } from "#lib/types/forms.ts";

export interface Layout {
  /** How many vertices can run at once. With one, a job is one vertex. */
  readonly workers: number;
  /** Cuts every scan and exchange this many ways, and broadcasts nothing that can be repartitioned. */
  readonly partitions?: number | undefined;
  /** The least input that is worth a vertex of its own. */
  readonly bytesPerVertex?: number | undefined;
}

export interface CompileEnvironment {
  readonly catalog: CatalogSnapshot;
  readonly workspace: Workspace;
  readonly parameters: ReadonlyMap<string, string>;
  readonly layout: Layout;
  readonly now: Date;
  readonly signal?: AbortSignal | undefined;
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

export declare function parseJobs(source: Source, dialect: Dialect): JobSource[];
