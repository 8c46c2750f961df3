// The audit log. An entry is made by the very record that does the deed, so neither can be without the other.
import type { CatalogChange } from "#lib/catalog/change.ts";
import type { AuditEntry } from "#lib/cluster/audit.ts";
import type { JobCommit } from "#lib/cluster/job.ts";
import { shownPath } from "#lib/connectors/paths.ts";
import { relationOf } from "#lib/connectors/postgres/share.ts";
import { isReused } from "#lib/plan/reuse.ts";
import type { Context } from "./context.ts";
import type { CommandInput, CommandName } from "./machine.ts";
import { find, ownSteps } from "./tree.ts";

const keptEntries = 50_000;
const most = { targets: 10, length: 1000 };

type Deed = Pick<AuditEntry, "kind" | "action" | "target"> & Partial<Pick<AuditEntry, "vc" | "who" | "token">>;

const access = (action: string, target: string, more = {}): Deed[] => [{ kind: "access", action, target, ...more }];
const ofCluster = { vc: undefined };

function data(action: string, targets: readonly string[]): Deed[] {
  const rest = targets.length > most.targets ? ` and ${targets.length - most.targets} more` : "";
  return targets.length > 0 ? [{ kind: "data", action, target: targets.slice(0, most.targets).join(", ") + rest }] : [];
}

function overwritten(paths: readonly string[], { state, caller: { vc } }: Context): Deed[] {
  return data(
    "overwrite",
    paths.filter((path) => !isReused(path) && find(state, vc, ownSteps(vc, path))?.pieces),
  );
}

function lostBy(change: CatalogChange): string | undefined {
  if (change.kind === "purge") return `${change.entries.length} of the trash`;
  if (change.kind === "drop") return `${change.object.kind} ${change.object.name}`;
  if (change.kind === "alter-table") return change.table.name;
  if (change.kind !== "drop-table" && change.kind !== "drop-partition" && change.kind !== "truncate") return undefined;
  return "partition" in change && change.partition ? `${change.name} ${JSON.stringify(change.partition)}` : change.name;
}

/** Not a compaction, which loses none, nor a plain UPSERT, of which a stream would crowd out all else. */
function changesRows({ removed, compactsFrom, claim }: JobCommit["tableWrites"][number]): boolean {
  if (claim) return claim.basedOn !== undefined && claim.keys?.length !== 0;
  return Boolean(removed?.length) && compactsFrom === undefined;
}

function ofCommit(
  {
    files,
    replaced = [],
    catalogChanges,
    tableWrites,
    publication,
  }: Pick<JobCommit, "files" | "replaced" | "catalogChanges" | "tableWrites" | "publication">,
  context: Context,
): Deed[] {
  const isLasting = (name: string | undefined): name is string => name !== undefined && !name.includes(".pg_temp_");
  const tables = (test: (write: JobCommit["tableWrites"][number]) => unknown): string[] =>
    tableWrites
      .filter(test)
      .map(({ name }) => name)
      .filter(isLasting);
  const { files: remote = [], removals = [], loads = [], registrations = [] } = publication ?? {};
  const deeds = [
    ...overwritten(
      files.map(({ path }) => path),
      context,
    ),
    ...data("overwrite", [
      ...replaced.flatMap((each) => (each.files.length > 0 ? each.folder : [])),
      ...tables((write) => write.replacesVersion !== undefined || write.replaced),
    ]),
    ...data("change-rows", tables(changesRows)),
    ...[...new Set(catalogChanges.map(({ kind }) => kind))].flatMap((kind) =>
      data(
        kind,
        catalogChanges
          .filter((change) => change.kind === kind)
          .map(lostBy)
          .filter(isLasting),
      ),
    ),
    ...data(
      "write-remote",
      remote.map(({ path }) => shownPath(path)),
    ),
    ...data("remove-remote", [
      ...removals.map(shownPath),
      ...loads.flatMap(({ target }) =>
        target.overwrite ? `the rows of ${target.connection}.${relationOf(target)}` : [],
      ),
      ...registrations.flatMap((each) =>
        "table" in each && each.kind.startsWith("drop") ? `${each.connection}.${each.database}.${each.table}` : [],
      ),
    ]),
  ];
  const [first] = catalogChanges;
  const isHeld = first?.kind === "transaction" && first.does === "hold";
  return isHeld ? deeds.map((deed) => ({ ...deed, target: `${deed.target}, in a transaction` })) : deeds;
}

/** Each is asked before its command runs. Those that issue a token write their own entries. */
const deedsOf: { [Name in CommandName]?: (input: CommandInput<Name>, context: Context) => Deed[] } = {
  createVc: ({ name }) => access("create-vc", name, { vc: name }),
  setVc({ name, settings, closed }, { state }) {
    const before: Readonly<Record<string, unknown>> = state.tables.vcs.get(name)?.settings ?? {};
    const after: typeof before = settings;
    const changed = Object.keys({ ...before, ...after }).filter(
      (key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]),
    );
    if (closed) return access("delete-vc", name, { vc: name });
    return changed.flatMap((key) => access("set-vc", `${key} = ${JSON.stringify(after[key] ?? null)}`, { vc: name }));
  },
  revokeToken: ({ id }, { state }) => access("revoke-token", id, { vc: state.tables.tokens.get(id)?.vc }),
  rotateKey: () => access("rotate-key", "", ofCluster),
  grant: ({ kind, name, to }) => access("grant", `${kind} ${name} to ${to}`),
  revokeGrant: ({ kind, name, to }) => access("revoke-grant", `${kind} ${name} from ${to}`),
  drain: ({ node, draining }) => access(draining ? "drain" : "undrain", node, ofCluster),
  holdCollection: ({ held }) => access(held ? "hold-collection" : "release-collection", "", ofCluster),
  beginBackup: () => access("backup", ""),
  commitRestore: ({ backup }) => data("restore-backup", [backup]),
  remove: ({ path }) => data("remove", [path]),
  purge: ({ path }) => data("purge", [path]),
  expire: ({ path, lifetimeMs }) => data("expire", lifetimeMs === null ? [] : [path]),
  write: ({ path }, context) => overwritten([path], context),
  concatenate: ({ target }, context) => overwritten([target], context),
  move: ({ to }, context) => overwritten([to], context),
  announceRemoteWrite: ({ path }) => data("write-remote", [path]),
  commitJob: (commit, context) =>
    commit.statement === context.caller.job?.statements ? ofCommit(commit, context) : [],
  commitRows: (commit, context) => ofCommit({ ...commit, files: [] }, context),
};

export function record({ state, caller, newId }: Context, deed: Deed): void {
  const { job } = caller;
  const token = state.tables.tokens.get(job?.submitter ?? caller.id);
  const resource = !token && job?.resource && `ScopeJob ${job.resource.namespace}/${job.resource.name}`;
  const who = token?.user ?? token?.note ?? (resource || (job?.submitter ?? caller.id));
  const entry = { id: newId(), time: state.time, vc: caller.vc, who, token: token?.id, job: job?.id, ...deed };
  state.tables.audit.set({ ...entry, target: entry.target.slice(0, most.length) });
  const group = state.auditGroups.get(`${entry.kind}/${entry.vc ?? ""}`);
  const [oldest] = group;
  if (oldest && group.size > keptEntries) state.tables.audit.delete(oldest);
}

export function audited<T>(name: CommandName, input: unknown, context: Context, run: () => T): T {
  const deeds = deedsOf[name]?.(input as never, context) ?? [];
  const result = run();
  // Afterwards, so that the command draws the same ids whether or not it is audited.
  for (const deed of deeds) record(context, deed);
  return result;
}
