// What a session's settings mean to the statement that is being bound.
import { defaultHome, type Home, isSameHome, isTemporary, shownSchema, temporaryHome } from "#lib/catalog/names.ts";
import { showSetting } from "#lib/session/definitions.ts";
import { applySettings } from "#lib/session/settings.ts";
import type { Name, SessionStatement } from "../../syntax/ast.ts";
import { databaseNamed, missingHome, schemaIn } from "../catalog/lookup.ts";
import type { Binding } from "../context.ts";

/** A session that was killed cannot drop its own. */
const temporaryMs = 7 * 86_400_000;

function nameOf(text: string, exact: boolean): Name {
  return { text, exact, span: { start: 0, end: 0 } };
}

export function sessionHome({ settings, surroundings }: Binding): Home {
  return temporaryHome(settings.session_id ?? surroundings.job?.id ?? "");
}

export function enterSession(binding: Binding): void {
  const setting = (name: string): string => showSetting(name, binding.settings).value;
  const database = databaseNamed(nameOf(setting("database"), false), binding);
  const homes = [...setting("search_path").matchAll(/"((?:[^"]|"")*)"|[^\s,]+/g)].map(([word, quoted]) => {
    const name = quoted === undefined ? nameOf(word.toLowerCase(), false) : nameOf(quoted.replaceAll('""', '"'), true);
    return schemaIn(database, name, binding);
  });
  const existing = homes.filter((home) => binding.catalog.hasSchema(home));
  binding.home = existing[0] ?? homes[0] ?? { ...defaultHome, database };
  binding.path = [sessionHome(binding), binding.home, ...existing.slice(1)];
  const { settings, surroundings } = binding;
  binding.session = {
    settings,
    database,
    schemas: existing.map(shownSchema),
    user: surroundings.job?.account ?? "default",
  };
  binding.timeZone = setting("timezone");
}

/** The session's own, or else only those that others have left behind. */
export function dropTemporary(own: boolean, binding: Binding): void {
  const { catalog } = binding;
  const [session, now] = [sessionHome(binding), (): number => Date.parse(`${binding.clock.now}Z`)];
  const goes = ({ home, created }: { home?: Home | undefined; created?: string | undefined }): boolean =>
    isSameHome(home, session) ? own : !own && isTemporary(home) && Date.parse(`${created}Z`) + temporaryMs < now();
  for (const { kind, name, id } of [...catalog.objects.values()].filter(goes))
    catalog.change({ kind: "drop", object: { kind, name, id }, ifExists: true });
  for (const { name, id } of [...catalog.tables.values()].filter(goes))
    catalog.change({ kind: "drop-table", name, tableId: id, ifExists: true });
}

export function bindSessionStatement({ changes, dropsTemporary, command }: SessionStatement, binding: Binding): void {
  if (dropsTemporary) dropTemporary(true, binding);
  binding.settings = applySettings(binding.settings, changes);
  enterSession(binding);
  const checked =
    command === "USE" ? binding.home : changes.database && { ...binding.home, schema: defaultHome.schema };
  const missing = checked && missingHome(checked, binding);
  if (missing) throw missing;
}
