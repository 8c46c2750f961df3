// CREATE SEQUENCE and ALTER SEQUENCE, and the functions that name a sequence.

import { randomUUID } from "node:crypto";
import { boundsOf, type Counter, typeBounds } from "#lib/catalog/counter.ts";
import { isSameHome, isTemporary, localName, type Place, shownSchema } from "#lib/catalog/names.ts";
import { sortOf, type Table, type TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, literal, trueLiteral } from "../../plan/expr.ts";
import type { CallExpression, Expression, ObjectName, ObjectStatement, SequenceOptions } from "../../syntax/ast.ts";
import { walkSyntax } from "../../syntax/ast.ts";
import { objectName } from "../../syntax/catalog.ts";
import { quotedIfNeeded } from "../../syntax/sql/quoting.ts";
import { parseQuotedName, parseStoredExpression } from "../../syntax/sql/statement.ts";
import type { Binding, NamedRowset } from "../context.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { matchName, requireColumn } from "../scope.ts";
import { dropTemporary, sessionHome } from "../session/session.ts";
import { refuseAggregateClauses } from "../set-functions.ts";
import { bindType } from "../types.ts";
import { redefine } from "./alter-table.ts";
import { checkCounter, checkWithin, counterCall, counterOf, countersOf, move, type Sequence } from "./counters.ts";
import { listing } from "./describe/listing.ts";
import {
  checkFreePlace,
  findObject,
  findTable,
  homesFor,
  newPlace,
  partsOf,
  refuseGranted,
  unknownObject,
  unknownTable,
  writableTable,
} from "./lookup.ts";
import { noteName, storedPlace, writtenName } from "./stored-sql.ts";

/** That of a serial column is called `TABLE_COLUMN_seq`. */
export function findSequence(name: ObjectName, binding: Binding): Sequence | undefined {
  const table = findTable(name, binding);
  if (table?.sequence) return counterOf(table);
  if (table || findObject("view", name, binding))
    throw invalidQuery(`"${name.text}" is a ${table ? sortOf(table) : "view"}, not a sequence`).at(name.span);
  const tables = [...binding.catalog.tables.values()].filter(({ owner }) => !owner);
  const all = homesFor(name, binding).flatMap((home) =>
    tables.filter((each) => isSameHome(each.home, home)).flatMap(countersOf),
  );
  return matchName(all, (each) => each.name, present(partsOf(name).at(-1)))[0];
}

function requireSequence(name: ObjectName, binding: Binding): Sequence {
  const sequence = findSequence(name, binding);
  const names = (): string[] => [...binding.catalog.tables.values()].flatMap(countersOf).map((each) => each.name);
  if (!sequence) throw unknownObject("sequence", name, names(), binding);
  refuseGranted("sequence", sequence.table);
  return sequence;
}

export function sequenceRowset({ position }: Sequence, name: ObjectName, binding: Binding): NamedRowset {
  const row = [position.last, 0, position.isCalled];
  return { name, use: () => listing("last_value:int64 log_cnt:int64 is_called:boolean", [row], binding) };
}

function withOptions(column: TableColumn, options: SequenceOptions, isNew: boolean, binding: Binding): TableColumn {
  const old = { type: column.type, counter: present(column.counter) };
  const type = options.type ? bindType(options.type, binding.library) : old.type;
  if (options.type && !/^int(?:16|32|64)$/.test(type.kind))
    throw typeMismatch("a sequence must be of smallint, integer or bigint");
  // A bound stays where it is, unless it was that of a type which changes.
  const bound = (given: string | null | undefined, side: 0 | 1): string | undefined => {
    if (given !== undefined || isNew) return given ?? undefined;
    return String(boundsOf(old)[side] === typeBounds(old.type)[side] ? typeBounds(type)[side] : boundsOf(old)[side]);
  };
  const { step = old.counter.step, cycles = old.counter.cycles, cache = old.counter.cache } = options;
  const counter: Counter = {
    ...old.counter,
    step,
    cycles,
    cache,
    min: bound(options.min, 0),
    max: bound(options.max, 1),
  };
  const first = boundsOf({ type, counter })[BigInt(step) > 0n ? 0 : 1];
  const changed = {
    ...column,
    type,
    counter: { ...counter, start: options.start ?? (isNew ? String(first) : counter.start) },
  };
  checkCounter(changed);
  return changed;
}

function ownerOf(
  { owner }: SequenceOptions,
  sequence: Pick<Table, "home" | "sequence">,
  binding: Binding,
): Table["sequence"] {
  if (!owner) return owner === null ? {} : sequence.sequence;
  const parts = partsOf(owner);
  if (parts.length < 2) throw invalidQuery("OWNED BY takes table.column, or NONE").at(owner.span);
  const table = writableTable(objectName(parts.slice(0, -1), owner.span), binding);
  if (!isSameHome(table.home, sequence.home))
    throw invalidQuery("a sequence must be in the schema of its owner").at(owner.span);
  return { owner: { table: table.id, column: requireColumn(table.columns, present(parts.at(-1))).id } };
}

export function alterSequence(sequence: Sequence, options: SequenceOptions, binding: Binding): void {
  const { table, column, position } = sequence;
  if (!table.sequence && (options.owner !== undefined || options.type))
    throw notSupported("AS or OWNED BY for the sequence of a serial column");
  const changed = withOptions(column, options, false, binding);
  const counted = { type: changed.type, counter: present(changed.counter) };
  const next =
    options.restart === undefined ? position : { last: options.restart ?? counted.counter.start, isCalled: false };
  checkWithin(counted, "the current value", next.last);
  // Recorded first, since until then the position follows START.
  move(sequence, next, binding);
  const columns = table.columns.map((each) => (each === column ? changed : each));
  redefine(table, { columns, ...(table.sequence && { sequence: ownerOf(options, table, binding) }) }, binding);
}

export function bindSequence(node: ObjectStatement & { action: `${string} sequence` }, binding: Binding): void {
  const { name, options, lenient } = node;
  if (node.action === "alter sequence") {
    if (!lenient || findSequence(name, binding)) alterSequence(requireSequence(name, binding), options, binding);
    return;
  }
  const place = newPlace(name, binding, node.temporary ? sessionHome(binding) : undefined);
  if (!checkFreePlace(place, lenient, name, binding)) return;
  const plain = {
    id: 0,
    name: "last_value",
    type: types.int64,
    nullable: false,
    counter: { start: "1", step: "1", always: false },
  };
  const columns = [withOptions(plain, options, true, binding)];
  const sequence = ownerOf(options, { ...place, sequence: {} }, binding);
  if (isTemporary(place.home)) dropTemporary(false, binding);
  const table = { id: randomUUID(), ...place, created: binding.clock.now, columns, sequence };
  binding.catalog.change({ kind: "create-table", table, ifNotExists: lenient && options.restart === undefined });
  if (options.restart)
    alterSequence(counterOf(present(binding.catalog.tables.get(place.name))), { restart: options.restart }, binding);
}

/** Before a sequence is renamed: the defaults that name it get its new name. */
export function followSequence({ id }: Table, to: Place, binding: Binding): void {
  const stored = { ...binding, ...storedPlace(binding) };
  const followed = (text: string): string => {
    const spans: Span[] = [];
    walkSyntax(parseStoredExpression(text), (node) => {
      const name =
        node.kind === "call" && /^(?:next|curr)val$/.test(node.name.text) && node.args[0] && withoutCasts(node.args[0]);
      if (name && name.kind === "string" && findTable(parseQuotedName(name.text, name.span), stored)?.id === id)
        spans.unshift(name.span);
    });
    const written = quoteText(writtenName(to.home, localName({ ...to, id })));
    return spans.reduce((own, { start, end }) => own.slice(0, start) + written + own.slice(end), text);
  };
  for (const table of [...binding.catalog.tables.values()].filter(({ owner }) => !owner)) {
    const columns = table.columns.map((each) => (each.default ? { ...each, default: followed(each.default) } : each));
    if (columns.some((each, at) => each.default !== table.columns[at]?.default)) redefine(table, { columns }, binding);
  }
}

function qualifiedSequence({ table, name }: Sequence): string {
  return [shownSchema(table.home), name].map(quotedIfNeeded).join(".");
}

function withoutCasts(node: Expression): Expression {
  return node.kind === "cast" && /^(?:regclass|text|varchar|name)$/.test(node.type.name)
    ? withoutCasts(node.operand)
    : node;
}

function constantText(node: Expression, use: string, context: ExprContext): string | null {
  const value = bindExpr(withoutCasts(node), context);
  if (value.kind !== "literal") throw notSupported(`${use} of a name that is not a constant`).at(node.span);
  if (value.value !== null && value.type.kind !== "text")
    throw typeMismatch(`${use} takes a name in quotes`).at(node.span);
  return value.value;
}

function serialSequence(node: CallExpression, context: ExprContext): Expr {
  const { binding } = context;
  const args = node.args.map((arg) => bindExpr(arg, context));
  const ofRows = args.some(({ kind }) => kind !== "literal") && binding.system.functions?.call(node.name.text, args);
  if (ofRows) return ofRows;
  const [written, text] = node.args.map((arg) => constantText(arg, node.name.text, context));
  if (!written || !text) return literal(null, types.text);
  const name = parseQuotedName(written, node.span);
  const table = findTable(name, binding);
  if (!table) throw unknownTable(name, binding);
  const column = requireColumn(table.columns, { text, exact: true, span: node.span });
  const owned = [...binding.catalog.tables.values()].find(
    ({ sequence }) => sequence?.owner?.table === table.id && sequence.owner.column === column.id,
  );
  const sequence = column.counter ? counterOf(table, column) : owned && counterOf(owned);
  return literal(sequence ? qualifiedSequence(sequence) : null, types.text);
}

const arities: Readonly<Record<string, readonly number[]>> = {
  nextval: [1],
  currval: [1],
  lastval: [0],
  setval: [2, 3],
  pg_get_serial_sequence: [2],
};

/** Undefined for any other function. */
export function bindSequenceCall(node: CallExpression, context: ExprContext): Expr | undefined {
  const { binding } = context;
  const use = node.name.text;
  if (!Object.hasOwn(arities, use)) return undefined;
  refuseAggregateClauses(node);
  if (!arities[use]?.includes(node.args.length))
    throw typeMismatch(`${use} takes ${arities[use]?.join(" or ")} argument(s)`);
  const [first, value, isCalled] = node.args;
  if (!first) return counterCall({ use: "lastval" }, [], binding);
  if (use !== "nextval" && use !== "currval" && use !== "setval") return serialSequence(node, context);
  const written = constantText(first, use, context);
  if (written === null) return literal(null, types.int64);
  const sequence = requireSequence(parseQuotedName(written, first.span), binding);
  binding.uses?.add(sequence.table.name);
  noteName(withoutCasts(first), sequence.table.home, sequence.name, true);
  const { library } = binding;
  const args = value
    ? [
        library.assign(bindExpr(value, context), types.int64),
        isCalled ? library.assign(bindExpr(isCalled, context), types.boolean) : trueLiteral,
      ]
    : [];
  return counterCall({ use, sequence }, args, binding);
}
