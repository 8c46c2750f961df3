// Random queries that mean the same to Orrery and PostgreSQL, and have exactly one right answer.
import { type Column, type Kind, tables } from "./tables.ts";

export class Dice {
  constructor(private state: number) {}

  /** From 0 up to `bound`. */
  below(bound: number) {
    this.state = (this.state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) % bound;
  }

  chance(percent: number) {
    return this.below(100) < percent;
  }

  pick<T>(items: readonly T[]) {
    return items[this.below(items.length)] as T;
  }

  times<T>(least: number, most: number, make: () => T) {
    return Array.from({ length: least + this.below(most - least + 1) }, make);
  }
}

interface Query {
  sql: string;
  columns: Column[];
}

interface Place {
  columns: Column[];
  /** Of enclosing queries. */
  outer: Column[];
  depth: number;
}

const kinds: Kind[] = ["small", "small", "small", "huge", "text", "date"];
const comparisons = ["=", "=", "<>", "<", "<=", ">", ">="];
const literals: Record<Kind, string[]> = {
  small: ["0", "1", "-1", "2", "-3", "1.50", "5"],
  huge: ["9007199254740993", "-9007199254740993", "1"],
  text: ["'a'", "''", "'b'", "'Ünï'"],
  date: ["DATE '2024-02-29'", "DATE '2024-03-02'"],
};

export class QueryGenerator {
  private names = 0;

  constructor(private readonly dice: Dice) {}

  statement() {
    const { sql, columns } = this.query([], 3);
    const ordered = this.dice.chance(35);
    const inner = this.dice.chance(15)
      ? `WITH w AS (${sql}) SELECT x.* FROM w x JOIN w y ON x.${columns[0]?.name} = y.${columns[0]?.name}`
      : sql;
    return { sql: ordered ? `SELECT * FROM (${inner}) ${this.name()} ${this.totalOrder(columns)}` : inner, ordered };
  }

  private name() {
    return `n${this.names++}`;
  }

  private totalOrder(columns: Column[]) {
    const direction = () => `${this.dice.pick(["ASC", "DESC"])} NULLS ${this.dice.pick(["FIRST", "LAST"])}`;
    return `ORDER BY ${columns.map(({ name }) => `${name} ${direction()}`).join(", ")}`;
  }

  private query(outer: Column[], depth: number, wanted = this.dice.times(1, 3, () => this.dice.pick(kinds))): Query {
    const { dice } = this;
    if (depth > 0 && dice.chance(15)) {
      const [left, right] = [this.query(outer, depth - 1, wanted), this.query(outer, depth - 1, wanted)];
      const operator = dice.pick(["UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]);
      return { sql: `(${left.sql}) ${operator} (${right.sql})`, columns: left.columns };
    }
    const from = this.from(outer, depth, dice.pick(depth === 3 ? [0, 1, 1, 2] : [0, 0, 1]));
    const place = { columns: from.columns, outer, depth };
    const where = [
      ...(outer.length > 0 && dice.chance(70) ? [this.link(from.columns, outer)] : []),
      ...(dice.chance(55) ? [this.condition(place, 2)] : []),
    ];
    const { items, tail } = dice.chance(35) ? this.grouped(wanted, place) : this.plain(wanted, place);
    const columns = wanted.map((kind) => ({ name: this.name(), kind }));
    const list = items.map((item, index) => `${item} AS ${columns[index]?.name}`).join(", ");
    const filter = where.length > 0 ? ` WHERE ${where.join(" AND ")}` : "";
    const select = (modifier: string) => `SELECT ${modifier}${list} FROM ${from.sql}${filter}${tail}`;
    if (dice.chance(5))
      return { sql: `${select(`DISTINCT ON (${columns[0]?.name}) `)} ${this.totalOrder(columns)}`, columns };
    return {
      sql: select(dice.chance(12) ? "DISTINCT " : "") + (dice.chance(15) ? this.limit(columns, outer) : ""),
      columns,
    };
  }

  private limit(columns: Column[], outer: Column[]) {
    const { dice } = this;
    const varying = outer.find(({ kind }) => kind === "small");
    const count = varying && dice.chance(25) ? `(CASE WHEN ${varying.name} > 0 THEN 1 ELSE 3 END)` : dice.below(6);
    if (dice.chance(30)) return ` ${this.totalOrder(columns.slice(0, 1))} FETCH FIRST ${count} ROWS WITH TIES`;
    return ` ${this.totalOrder(columns)} LIMIT ${count} OFFSET ${dice.below(3)}`;
  }

  private plain(wanted: Kind[], place: Place) {
    const { dice } = this;
    const item = (kind: Kind, at: number) => {
      // Two functions that count rows could each put equal rows in another order.
      if (dice.chance(15)) return at === 0 && dice.chance(40) ? this.byPosition(kind, place) : this.window(kind, place);
      return dice.chance(4) ? `unnest(${this.array(kind, place)})` : this.value(kind, place, 2);
    };
    return { items: wanted.map(item), tail: "" };
  }

  private array(kind: Kind, place: Place) {
    return `ARRAY[${this.dice.times(1, 3, () => this.value(kind, place, 0)).join(", ")}]`;
  }

  private grouped(wanted: Kind[], place: Place) {
    const { dice } = this;
    const keys = dice.times(0, 3, () => dice.pick(place.columns));
    const names = keys.map(({ name }) => name);
    const item = (kind: Kind) => {
      const key = keys.find((candidate) => candidate.kind === kind);
      if (key && dice.chance(50)) return dice.chance(10) ? `(SELECT ${key.name})` : key.name;
      if (kind === "small" && keys.length > 0 && dice.chance(15)) return `GROUPING(${names.join(", ")})`;
      const reduced = dice.chance(12) ? this.orderedAggregate(kind, place) : this.aggregate(kind, place);
      if (dice.chance(8)) return `max(${reduced}) OVER (${key ? `PARTITION BY ${key.name}` : ""})`;
      // Without a grouping of its own, the query around it might have no aggregate at all.
      return keys.length > 0 && dice.chance(10) ? `(SELECT ${reduced})` : reduced;
    };
    const having = dice.chance(25)
      ? ` HAVING ${this.aggregate("small", place)} ${dice.pick(comparisons)} ${dice.pick(literals.small)}`
      : "";
    return { items: wanted.map(item), tail: `${keys.length > 0 ? ` GROUP BY ${this.grouping(names)}` : ""}${having}` };
  }

  private grouping(keys: string[]) {
    const { dice } = this;
    const [all, some] = [keys.join(", "), () => `(${keys.filter(() => dice.chance(50)).join(", ")})`];
    if (dice.chance(60)) return all;
    const sets = [`ROLLUP (${all})`, `CUBE (${all})`, `GROUPING SETS (${[all, ...dice.times(1, 2, some)].join(", ")})`];
    return `${dice.pick(["", "DISTINCT "])}${dice.pick(sets)}${dice.chance(20) ? `, ${some()}` : ""}`;
  }

  private orderedAggregate(kind: Kind, { columns }: Place) {
    const { dice } = this;
    const value = this.value(kind, { columns, outer: [], depth: 0 }, 0);
    const order = `ORDER BY ${value} ${dice.pick(["ASC", "DESC"])}`;
    const within = (call: string) => `${call} WITHIN GROUP (${order})`;
    const share = dice.pick([0, 0.25, 0.5, 1]);
    const forms = [within(`percentile_disc(${share})`), within("mode()"), `(array_agg(${value} ${order}))[2]`];
    if (kind === "text") forms.push(`string_agg(${value}, '-' ${order})`);
    if (kind === "small") {
      forms.push(`CAST(${within(`percentile_cont(${share})`)} AS numeric(14,4))`);
      forms.push(within(`${dice.pick(["rank", "dense_rank"])}(1)`));
    }
    return dice.pick(forms);
  }

  private aggregate(kind: Kind, { columns }: Place, windowed = false) {
    const { dice } = this;
    const own = { columns, outer: [], depth: 0 };
    const distinct = !windowed && dice.chance(25) ? "DISTINCT " : "";
    const filter = dice.chance(12) ? ` FILTER (WHERE ${this.condition(own, 0)})` : "";
    if (kind === "small" && dice.chance(45))
      return `count(${dice.chance(40) ? "*" : distinct + dice.pick(columns).name})${filter}`;
    const name = dice.pick(kind === "small" || kind === "huge" ? ["sum", "sum", "min", "max"] : ["min", "max"]);
    return `${name}(${distinct}${this.value(kind, own, 1)})${filter}`;
  }

  private window(kind: Kind, place: Place) {
    const { dice } = this;
    const partition = dice.chance(75) ? `PARTITION BY ${dice.pick(place.columns).name}` : "";
    const key = dice.chance(70) ? dice.pick(place.columns) : undefined;
    const call =
      kind === "small" && dice.chance(30) ? dice.pick(["rank()", "dense_rank()"]) : this.aggregate(kind, place, true);
    const offsets = { small: ["1", "2"], date: ["INTERVAL '1 day'", "INTERVAL '40 hours'"] }[key?.kind];
    const measured = offsets && dice.chance(50) ? this.frame("RANGE", offsets) : this.frame("GROUPS");
    return `${call} OVER (${partition} ${key ? `${this.totalOrder([key])} ${dice.chance(60) ? measured : ""}` : ""})`;
  }

  private frame(unit: string, offsets = ["0", "1", "2"]) {
    const { dice } = this;
    const bound = (at: number) =>
      [
        "UNBOUNDED PRECEDING",
        `${dice.pick(offsets)} PRECEDING`,
        "CURRENT ROW",
        `${dice.pick(offsets)} FOLLOWING`,
        "UNBOUNDED FOLLOWING",
      ][at];
    const start = dice.below(4);
    const end = Math.max(1, start + dice.below(5 - start));
    const excluded = dice.pick(["NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"]);
    return `${unit} BETWEEN ${bound(start)} AND ${bound(end)} EXCLUDE ${excluded}`;
  }

  /** Sorted by every column, so only equal rows can change places. */
  private byPosition(kind: Kind, place: Place) {
    const { dice } = this;
    const value = this.value(kind, { ...place, depth: 0 }, 0);
    const calls = [
      `lag(${value})`,
      `lead(${value}, 2)`,
      `first_value(${value})`,
      `last_value(${value})`,
      `nth_value(${value}, 2)`,
      this.aggregate(kind, place, true),
    ];
    if (kind === "small") calls.push("row_number()", "ntile(3)");
    const partition = dice.chance(60) ? `PARTITION BY ${dice.pick(place.columns).name}` : "";
    return `${dice.pick(calls)} OVER (${partition} ${this.totalOrder(place.columns)} ${this.frame("ROWS")})`;
  }

  private from(outer: Column[], depth: number, joins: number): Query {
    const { dice } = this;
    if (joins === 0) return this.source(outer, depth);
    const type = dice.pick(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"]);
    const left = this.from(outer, depth, joins - 1);
    const lateral = depth > 0 && (type === "INNER" || type === "LEFT") && dice.chance(20);
    const seen = [...outer, ...left.columns];
    const right = !lateral
      ? this.source(outer, depth)
      : dice.chance(50)
        ? this.derived(seen, depth)
        : this.rowFunction(seen);
    const columns = [...left.columns, ...right.columns];
    const link = lateral ? "true" : this.link(left.columns, right.columns, type === "FULL");
    const more = dice.chance(35) ? ` AND ${this.condition({ columns, outer, depth }, 1)}` : "";
    return { sql: `${left.sql} ${type} JOIN ${lateral ? "LATERAL " : ""}${right.sql} ON ${link}${more}`, columns };
  }

  private rowFunction(columns: Column[]): Query {
    const { dice } = this;
    const [kind, place] = [dice.pick(kinds), { columns, outer: [], depth: 0 }];
    const series = `generate_series(CASE WHEN ${this.condition(place, 0)} THEN 1 END, 3, ${dice.pick([1, 2, -1])})`;
    const [sql, made] = dice.pick([
      [series, ["small"]],
      [`unnest(${this.array(kind, place)}) WITH ORDINALITY`, [kind, "small"]],
      [`ROWS FROM (${series}, unnest(${this.array(kind, place)}))`, ["small", kind]],
    ]);
    const named = made.map((kind) => ({ name: this.name(), kind }));
    const source = this.aliased(sql, named);
    return { ...source, sql: `${source.sql} (${named.map(({ name }) => name).join(", ")})` };
  }

  /** A few rounds of a walk through a table. */
  private recursive(outer: Column[], depth: number): Query {
    const { dice } = this;
    const [name, all] = [this.name(), dice.chance(40)];
    const columns: Column[] = [this.name(), this.name()].map((name) => ({ name, kind: "small" }));
    const first = this.query(outer, depth - 1, ["small"]);
    const own = this.aliased(name, columns);
    const table = dice.pick(tables.filter(({ rows }) => !all || rows < 10));
    const other = this.aliased(table.name, table.columns);
    const place = { columns: [...own.columns, ...other.columns], outer, depth: depth - 1 };
    const round = own.columns[1]?.name;
    const start = `SELECT CAST(${first.columns[0]?.name} AS numeric(20,4)), 0 FROM (${first.sql}) ${this.name()}`;
    const joined = `${own.sql} ${dice.pick(["INNER", "LEFT"])} JOIN ${other.sql} ON ${this.link(own.columns, other.columns, true)}`;
    const next = `SELECT ${dice.chance(20) ? "DISTINCT " : ""}CAST(${this.value("small", place, 1)} AS numeric(20,4)), ${round} + 1
      FROM ${joined} WHERE ${round} < 2${dice.chance(50) ? ` AND ${this.condition(place, 1)}` : ""}`;
    const names = columns.map((column) => column.name).join(", ");
    return this.aliased(
      `(WITH RECURSIVE ${name} (${names}) AS (${start} UNION ${all ? "ALL " : ""}${next}) TABLE ${name})`,
      columns,
    );
  }

  private source(outer: Column[], depth: number): Query {
    if (depth > 0 && this.dice.chance(25)) return this.derived(outer, depth);
    if (depth > 0 && this.dice.chance(6)) return this.recursive(outer, depth);
    if (outer.length > 0 && this.dice.chance(5)) return this.values(outer);
    const pick = () => this.dice.pick(tables.filter(({ rows }) => rows > 0 || this.dice.chance(30)));
    const table = pick();
    return this.aliased(this.dice.chance(6) ? this.merged(table.name, pick().name) : table.name, table.columns);
  }

  /** Two tables joined by name, with the columns of one. */
  private merged(left: string, right: string) {
    const type = this.dice.pick(["INNER", "LEFT", "RIGHT", "FULL"]);
    if (this.dice.chance(30)) return `(${left} a NATURAL ${type} JOIN ${right} b)`;
    return `(SELECT k, v, a.d, b.h, s, a.t FROM ${left} a ${type} JOIN ${right} b USING (k, v, s))`;
  }

  private values(outer: Column[]): Query {
    const rows = this.dice.times(1, 3, () => `(${this.value("small", { columns: outer, outer: [], depth: 0 }, 0)})`);
    return this.aliased(`(VALUES ${rows.join(", ")})`, [{ name: "column1", kind: "small" }]);
  }

  private derived(outer: Column[], depth: number) {
    const { sql, columns } = this.query(outer, depth - 1, [
      "small",
      ...this.dice.times(0, 2, () => this.dice.pick(kinds)),
    ]);
    if (this.dice.chance(88)) return this.aliased(`(${sql})`, columns);
    const name = this.name();
    return this.aliased(`(WITH ${name} AS (${sql}) TABLE ${name} UNION ALL TABLE ${name})`, columns);
  }

  private aliased(sql: string, columns: readonly Column[]): Query {
    const alias = this.name();
    return { sql: `${sql} ${alias}`, columns: columns.map(({ name, kind }) => ({ name: `${alias}.${name}`, kind })) };
  }

  /** A comparison of a column from each side. */
  private link(left: Column[], right: Column[], onlyEqual = false) {
    const own = this.dice.pick(left.filter(({ kind }) => right.some((other) => other.kind === kind)));
    const other = this.dice.pick(right.filter(({ kind }) => kind === own.kind));
    const symbol = onlyEqual || this.dice.chance(80) ? "=" : this.dice.pick([...comparisons, "IS NOT DISTINCT FROM"]);
    return `${own.name} ${symbol} ${other.name}`;
  }

  private subquery(place: Place, wanted?: Kind[]) {
    return this.query(this.dice.chance(60) ? [...place.outer, ...place.columns] : [], place.depth - 1, wanted);
  }

  private value(kind: Kind, place: Place, size: number): string {
    const { dice } = this;
    const candidates = [...place.columns, ...(dice.chance(20) ? place.outer : [])].filter(
      (column) => column.kind === kind,
    );
    const smaller = () => this.value(kind, place, size - 1);
    const form = size > 0 ? dice.below(14) : -1;
    if (form === 0) return `COALESCE(${smaller()}, ${smaller()})`;
    if (form === 1)
      return `CASE WHEN ${this.condition(place, size - 1)} THEN ${smaller()}${dice.chance(70) ? ` ELSE ${smaller()}` : ""} END`;
    if (form === 2 && kind === "small") return `(${smaller()} ${dice.pick(["+", "-"])} ${smaller()})`;
    if (form === 3 && place.depth > 0) {
      const { sql, columns } = this.subquery(place, [kind]);
      const [column] = columns;
      if (dice.chance(10)) return `(ARRAY(SELECT * FROM (${sql}) ${this.name()} ${this.totalOrder(columns)}))[2]`;
      if (dice.chance(30)) return `(SELECT * FROM (${sql}) ${this.name()} ${this.totalOrder(columns)} LIMIT 1)`;
      return `(SELECT ${dice.pick(kind === "small" ? ["count", "sum", "min"] : ["min", "max"])}(${column?.name}) FROM (${sql}) ${this.name()})`;
    }
    if (candidates.length > 0 && dice.chance(90)) return dice.pick(candidates).name;
    return kind === "text" ? `CAST(${dice.pick(literals.text)} AS text)` : dice.pick(literals[kind]);
  }

  private condition(place: Place, size: number): string {
    const { dice } = this;
    const { kind } = dice.pick(place.columns);
    const value = () => this.value(kind, place, Math.min(size, 1));
    const smaller = () => this.condition(place, size - 1);
    const not = dice.chance(50) ? "NOT " : "";
    const form = dice.below(size > 0 && place.depth > 0 ? 14 : size > 0 ? 9 : 6);
    if (form === 0) return `${value()} IS ${not}NULL`;
    if (form === 1)
      return `${value()} ${not}IN (${dice.times(1, 3, () => dice.pick([...literals[kind], "NULL"])).join(", ")})`;
    if (form === 3 && dice.chance(30)) {
      const row = () => `(${value()}, ${this.value("small", place, 0)})`;
      return `${row()} ${dice.pick([...comparisons, "IS DISTINCT FROM"])} ${row()}`;
    }
    if (form === 2) return `${value()} ${not}BETWEEN ${dice.pick(literals[kind])} AND ${value()}`;
    if (form < 6)
      return `${value()} ${dice.pick(comparisons)} ${dice.chance(50) ? value() : dice.pick(literals[kind])}`;
    if (form < 8) return `(${smaller()} ${dice.pick(["AND", "OR", "OR"])} ${smaller()})`;
    if (form === 8) return dice.pick([`NOT (${smaller()})`, `((${smaller()}) IS NULL)`]);
    if (form < 11) return `${not}EXISTS (${this.subquery(place).sql})`;
    if (form === 11)
      return `(${value()}, ${this.value("small", place, 0)}) ${not}IN (${this.subquery(place, [kind, "small"]).sql})`;
    if (form < 13) return `${value()} ${not}IN (${this.subquery(place, [kind]).sql})`;
    return `${value()} ${dice.pick(comparisons)} ${dice.pick(["ANY", "ALL"])} (${this.subquery(place, [kind]).sql})`;
  }
}
