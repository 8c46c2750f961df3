// Random queries that mean the same to Orrery, DuckDB and PostgreSQL, and have exactly one right answer.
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

  /**
   * `beyondKernel` adds what bare DuckDB refuses or gets wrong: NOT IN of several columns, and subqueries and an
   * enclosing query's columns in outer joins.
   */
  constructor(
    private readonly dice: Dice,
    private readonly beyondKernel = false,
  ) {}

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
    const limit = dice.chance(12) ? ` ${this.totalOrder(columns)} LIMIT ${dice.below(6)} OFFSET ${dice.below(3)}` : "";
    const filter = where.length > 0 ? ` WHERE ${where.join(" AND ")}` : "";
    return {
      sql: `SELECT ${dice.chance(12) ? "DISTINCT " : ""}${list} FROM ${from.sql}${filter}${tail}${limit}`,
      columns,
    };
  }

  private plain(wanted: Kind[], place: Place) {
    return {
      items: wanted.map((kind) => (this.dice.chance(12) ? this.window(kind, place) : this.value(kind, place, 2))),
      tail: "",
    };
  }

  private grouped(wanted: Kind[], place: Place) {
    const { dice } = this;
    const keys = dice.times(0, 2, () => dice.pick(place.columns));
    const item = (kind: Kind) => {
      const key = keys.find((candidate) => candidate.kind === kind);
      return key && dice.chance(50) ? key.name : this.aggregate(kind, place);
    };
    const having = dice.chance(25)
      ? ` HAVING ${this.aggregate("small", place)} ${dice.pick(comparisons)} ${dice.pick(literals.small)}`
      : "";
    return {
      items: wanted.map(item),
      tail: `${keys.length > 0 ? ` GROUP BY ${keys.map(({ name }) => name).join(", ")}` : ""}${having}`,
    };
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
    const order = dice.chance(60) ? this.totalOrder([dice.pick(place.columns)]) : "";
    const call =
      kind === "small" && dice.chance(40) ? dice.pick(["rank()", "dense_rank()"]) : this.aggregate(kind, place, true);
    return `${call} OVER (${partition} ${order})`;
  }

  private from(outer: Column[], depth: number, joins: number): Query {
    const { dice } = this;
    if (joins === 0) return this.source(outer, depth);
    const type = dice.pick(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"]);
    const isFree = type === "INNER" || this.beyondKernel;
    const visible = isFree ? outer : [];
    const left = this.from(visible, depth, joins - 1);
    const lateral = depth > 0 && isFree && (type === "INNER" || type === "LEFT") && dice.chance(10);
    const right = lateral ? this.derived([...outer, ...left.columns], depth) : this.source(visible, depth);
    const columns = [...left.columns, ...right.columns];
    const link = lateral ? "true" : this.link(left.columns, right.columns, type === "FULL");
    const more =
      (!lateral || this.beyondKernel) && dice.chance(35)
        ? ` AND ${this.condition({ columns, outer: visible, depth: isFree && type !== "FULL" ? depth : 0 }, 1)}`
        : "";
    return { sql: `${left.sql} ${type} JOIN ${lateral ? "LATERAL " : ""}${right.sql} ON ${link}${more}`, columns };
  }

  private source(outer: Column[], depth: number): Query {
    if (depth > 0 && this.dice.chance(25)) return this.derived(outer, depth);
    const table = this.dice.pick(tables.filter(({ rows }) => rows > 0 || this.dice.chance(30)));
    return this.aliased(table.name, table.columns);
  }

  private derived(outer: Column[], depth: number) {
    const { sql, columns } = this.query(outer, depth - 1, [
      "small",
      ...this.dice.times(0, 2, () => this.dice.pick(kinds)),
    ]);
    return this.aliased(`(${sql})`, columns);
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
    if (form === 2) return `${value()} ${not}BETWEEN ${dice.pick(literals[kind])} AND ${value()}`;
    if (form < 6)
      return `${value()} ${dice.pick(comparisons)} ${dice.chance(50) ? value() : dice.pick(literals[kind])}`;
    if (form < 8) return `(${smaller()} ${dice.pick(["AND", "OR", "OR"])} ${smaller()})`;
    if (form === 8) return dice.pick([`NOT (${smaller()})`, `((${smaller()}) IS NULL)`]);
    if (form < 11) return `${not}EXISTS (${this.subquery(place).sql})`;
    if (form === 11 && this.beyondKernel)
      return `(${value()}, ${this.value("small", place, 0)}) ${not}IN (${this.subquery(place, [kind, "small"]).sql})`;
    if (form < 13) return `${value()} ${not}IN (${this.subquery(place, [kind]).sql})`;
    return `${value()} ${dice.pick(comparisons)} ${dice.pick(["ANY", "ALL"])} (${this.subquery(place, [kind]).sql})`;
  }
}
