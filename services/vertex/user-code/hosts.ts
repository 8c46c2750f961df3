// Runs the attempts of one job that have user code, each in a process that it can lose without harm.
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { Failure } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { type AttemptResult, attemptResultSchema, type VertexTask } from "#lib/plan/attempt.ts";
import { filesScannedBy } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { AttemptControl } from "#lib/plan/launcher.ts";
import { VertexAttempt, type VertexSite } from "../vertex.ts";
import { HostProcess } from "./host-process.ts";
import { sharesOf } from "./memory.ts";
import { placeInCode } from "./place.ts";
import type { FromHost, HostOrder } from "./protocol.ts";

/** An idle one holds memory that the worker's other attempts count on. */
const idleMs = 1000;

function orderOf(
  { stages, ...plan }: JobPlan,
  task: VertexTask,
  site: VertexSite,
): Omit<HostOrder, "shuffles" | "tracksProgress"> {
  const stage = present(stages[task.stage], "the task's stage");
  const { workspace, temporaryFolder, shuffleFolder, joinLimit } = site;
  const { volume, kernels, scratch } = workspace;
  const { budget } = kernels.terms;
  const outputs = stage.steps.flatMap(({ into }) => (into.kind === "output" ? [into.output] : []));
  return {
    ...{
      kind: "run",
      plan,
      stage,
      task,
      scratch,
      temporaryFolder,
      shuffleFolder,
      joinLimit,
      cached: volume.cached === true,
      inspectPort: site.inspector?.port,
    },
    kernels: { ...kernels.terms, budget: { ...budget, memoryBytes: sharesOf(budget.memoryBytes).kernelBytes } },
    partPaths: Object.fromEntries(outputs.map((output) => [output, site.partPath(output)])),
    shownNames: Object.fromEntries(filesScannedBy(stage).map(({ path }) => [path, volume.describe(path)])),
  };
}

export class UserHosts {
  private readonly idle = new Map<HostProcess, NodeJS.Timeout>();
  private isClosed = false;

  /** A stage without user code runs in this process. */
  async run(plan: JobPlan, task: VertexTask, site: VertexSite, control: AttemptControl): Promise<AttemptResult> {
    if (!plan.stages[task.stage]?.code) return new VertexAttempt(plan, task, site, control).run();
    const lost = (): number[] =>
      task.producers.flatMap((all, input) => all.filter((each) => !site.findShuffle(input, each)));
    if (lost().length > 0) return { kind: "input-lost", producers: lost() };
    if (control.signal.aborted) return { kind: "failed", failure: cancelled().toFailure() };
    const shuffles = task.producers.map((all, input) =>
      Object.fromEntries(all.map((each) => [each, site.findShuffle(input, each) ?? []])),
    );
    const host = this.borrow(site);
    const result = await runOn(
      host,
      { ...orderOf(plan, task, site), shuffles, tracksProgress: !!control.onProgress },
      site,
      control,
    );
    if (result.kind === "succeeded" && !this.isClosed)
      this.idle.set(
        host,
        setTimeout(() => this.dismiss(host), idleMs),
      );
    else await this.dismiss(host);
    return result.kind === "failed" && lost().length > 0 ? { kind: "input-lost", producers: lost() } : result;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.idle.keys()].map((host) => this.dismiss(host)));
  }

  private borrow({ workspace: { kernels } }: VertexSite): HostProcess {
    const shares = sharesOf(kernels.terms.budget.memoryBytes);
    const host = [...this.idle.keys()].find((each) => each.isAlive && each.shares.processBytes === shares.processBytes);
    if (!host) return new HostProcess(shares, kernels.terms.scratch);
    clearTimeout(this.idle.get(host));
    this.idle.delete(host);
    return host;
  }

  private async dismiss(host: HostProcess): Promise<void> {
    clearTimeout(this.idle.get(host));
    this.idle.delete(host);
    host.kill();
    await host.ended;
  }
}

async function runOn(
  host: HostProcess,
  order: HostOrder,
  site: VertexSite,
  { signal, onProgress }: AttemptControl,
): Promise<AttemptResult> {
  const { volume } = site.workspace;
  const notes: string[] = [];
  const failed = (failure: Failure, stack = ""): AttemptResult => {
    const place = placeInCode(stack, present(order.plan.code));
    return { kind: "failed", failure: { ...failure, ...(place && { place }) }, notes };
  };
  const serve = ({ id, file, ranges }: Extract<FromHost, { kind: "file" }>): void =>
    void (ranges ? volume.fetch(file, ranges, signal) : volume.localPath(file)).then(
      (path) => host.send({ kind: "answer", id, path: path ?? undefined }),
      (error) => host.send({ kind: "answer", id, failure: toOrreryError(error).toFailure() }),
    );
  const reported = new Promise<AttemptResult>((resolve) => {
    host.onMessage = (message) => {
      if (message.kind === "file") serve(message);
      else if (message.kind === "progress") onProgress?.(message.share);
      else if (message.kind === "inspecting") site.inspector?.onListening(message.url);
      else if (message.kind === "printed") notes.push(message.text);
      else if (message.kind === "dying") resolve(failed(message.failure, message.stack));
      else {
        const result = attemptResultSchema.parse(message.result);
        if (result.kind === "failed") resolve(failed(result.failure as Failure, message.stack));
        else resolve(result.kind === "succeeded" ? { ...result, notes: [...(result.notes ?? []), ...notes] } : result);
      }
    };
  });
  const stop = (): void => host.kill();
  signal.addEventListener("abort", stop);
  host.send(order);
  const died = host.ended.then((error) => failed((signal.aborted ? cancelled() : error).toFailure()));
  return Promise.race([reported, died]).finally(() => {
    signal.removeEventListener("abort", stop);
    host.onMessage = () => undefined;
  });
}
