// `SELECT set_config('name', 'value', false)`. A session learns of a new setting from the statement's text alone.
import { checkSetting } from "#lib/session/definitions.ts";
import type { SettingChanges } from "#lib/session/settings.ts";
import type { Query, SelectItem } from "../../ast.ts";

function changeOf(item: SelectItem): [name: string, value: string] | undefined {
  if (item.kind !== "item" || item.expr.kind !== "call" || item.expr.name.text !== "set_config") return undefined;
  const [name, value, isLocal, extra] = item.expr.args;
  if (name?.kind !== "string" || value?.kind !== "string" || isLocal?.kind !== "boolean" || isLocal.value || extra)
    return undefined;
  return [name.text.toLowerCase(), checkSetting(name.text.toLowerCase(), value.text)];
}

/** Those that are computed just once. */
function itemsOf({ body, limit, offset }: Query): readonly SelectItem[] {
  return body.kind !== "select" || body.from || body.where || body.having || limit || offset ? [] : body.items;
}

export function settingsOfQuery(query: Query): SettingChanges {
  return Object.fromEntries(
    itemsOf(query)
      .map(changeOf)
      .filter((change) => change !== undefined),
  );
}

/** With the new values in the place of those calls. */
export function withSettingsShown(query: Query): Query {
  if (query.body.kind !== "select" || !itemsOf(query).some(changeOf)) return query;
  const items = query.body.items.map((item): SelectItem => {
    const [change, { span }] = [changeOf(item), item];
    if (!change || item.kind !== "item") return item;
    return {
      ...item,
      expr: { kind: "string", text: change[1], span },
      alias: item.alias ?? { text: "set_config", exact: true, span },
    };
  });
  return { ...query, body: { ...query.body, items } };
}
