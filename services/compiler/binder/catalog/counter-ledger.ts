// Where each counter stands as a job's calls take values from it, and how the job's commit moves it there.
import {
  boundsOf,
  courseOf,
  type Position,
  positionAfter,
  rememberedSessions,
  type Taker,
} from "#lib/catalog/counter.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { type Check, lower, message, total } from "../../functions/core/lowering.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { coalesce, fail } from "../../plan/operations.ts";
import { compute, type Plan, singleRow } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import type { Write } from "../job.ts";
import { sessionHome } from "../session/session.ts";
import { checkWithin, counterOf, move, type Sequence } from "./counters.ts";

export const bigint = (value: bigint | number | string | null): Expr =>
  literal(value === null ? null : String(value), types.int64);

export function sum(terms: readonly Expr[]): Expr {
  return lower("sum", terms, types.int64, (...sqls) => sqls.join(" + "), total);
}

interface Account {
  readonly sequence: Sequence;
  position: Position;
  /** The session's `currval`, once the job has changed it. */
  taken?: { readonly value: string; readonly turn: number };
  /** Each gives a new subquery for how many further values the job takes as it runs. */
  readonly counts: (() => Expr)[];
  /** Gives the row of a `setval` whose value only the job knows. */
  setting?: () => { readonly plan: Plan; readonly value: Expr; readonly isCalled: Expr };
}

export class Ledger {
  private readonly accounts = new Map<string, Account>();
  private readonly session: string;
  private turn: number;

  constructor(private readonly binding: Binding) {
    this.session = sessionHome(binding).schema;
    this.turn = this.earlier().at(-1)?.turn ?? 0;
  }

  /** The last value that the session has from each counter, oldest first. */
  private earlier(): { key: string; value: string; turn: number }[] {
    const all = [...this.binding.catalog.tables.values()].flatMap(({ id, drawn = {} }) =>
      Object.entries(drawn).flatMap(([column, { taken = [] }]) =>
        taken.filter(({ session }) => session === this.session).map((each) => ({ ...each, key: `${id} ${column}` })),
      ),
    );
    return all.sort((a, b) => a.turn - b.turn);
  }

  private accountOf({ table, column, name }: Sequence): Account {
    const key = `${table.id} ${column.id}`;
    let account = this.accounts.get(key);
    if (!account) {
      // The job's own statements may have changed it since the call was bound.
      const now = [...this.binding.catalog.tables.values()].find(({ id }) => id === table.id);
      const own = now?.columns.find(({ id, counter }) => id === column.id && counter);
      if (!now || !own) throw notSupported(`dropping the sequence "${name}" in a job that uses it`);
      const sequence = counterOf(now, own);
      account = { sequence, position: sequence.position, counts: [] };
      this.accounts.set(key, account);
    }
    if (account.setting) throw notSupported(`using "${name}" after a setval of a computed value, in one statement`);
    return account;
  }

  /** Whether the compiler knows where it stands. */
  isKnown(sequence: Sequence): boolean {
    return this.accountOf(sequence).counts.length === 0;
  }

  private known(sequence: Sequence, use: string): Account {
    if (this.isKnown(sequence)) return this.accountOf(sequence);
    throw notSupported(`${use} of "${sequence.name}" here, after nextval for each of a query's rows`).hinting(
      "use two statements",
    );
  }

  private moveTo(account: Account, position: Position): Expr {
    account.position = position;
    if (position.isCalled) account.taken = { value: position.last, turn: ++this.turn };
    return bigint(position.last);
  }

  /** Gives the last of them. */
  take(sequence: Sequence, count: bigint): Expr {
    const account = this.known(sequence, "nextval");
    const next = positionAfter(account.sequence, account.position, count);
    if (!next) throw outOfRange(exhausted(account));
    return count > 0n ? this.moveTo(account, next) : bigint(null);
  }

  takeAsItRuns(sequence: Sequence, count: () => Expr): void {
    this.accountOf(sequence).counts.push(count);
  }

  /** The value with this number, from 1, among those that are not taken yet. */
  valueAt(sequence: Sequence, number: Expr): Expr {
    const account = this.accountOf(sequence);
    const { first, step, room, again, period } = courseOf(account.sequence, account.position);
    const { cycles } = account.sequence.counter;
    const along = (from: bigint, steps: string): string => `(${from}) + (${step}) * CAST(${steps} AS HUGEINT)`;
    const template = (n: string): string =>
      cycles
        ? `CASE WHEN ${n} <= ${room} THEN ${along(first, `${n} - 1`)} ELSE ${along(again, `(${n} - ${room} - 1) % ${period}`)} END`
        : along(first, `${n} - 1`);
    const checks = (n: string): Check[] =>
      cycles ? [] : [[`${n} > ${room}`, outOfRange, quoteText(exhausted(account))]];
    const place = account.counts.length > 0 ? sum([number, ...account.counts.map((count) => count())]) : number;
    return lower(`${sequence.name} from ${first} by ${step}`, [place], types.int64, template, { checks });
  }

  set(sequence: Sequence, position: Position): Expr {
    const account = this.known(sequence, "setval");
    checkWithin(account.sequence, "the value", position.last);
    return this.moveTo(account, position);
  }

  setAsItRuns(sequence: Sequence, setting: NonNullable<Account["setting"]>): void {
    this.known(sequence, "setval").setting = setting;
  }

  /** Of one sequence, or else of the one that the session drew from last. */
  current(sequence: Sequence | undefined): Expr {
    const key = sequence && `${sequence.table.id} ${sequence.column.id}`;
    const own = [...this.accounts].filter(([other]) => !key || other === key).map(([, account]) => account);
    for (const account of own) this.known(account.sequence, key ? "currval" : "lastval");
    const all = [
      ...this.earlier().filter((each) => !key || each.key === key),
      ...own.flatMap(({ taken }) => taken ?? []),
    ];
    const latest = all.sort((a, b) => a.turn - b.turn).at(-1);
    if (latest) return bigint(latest.value);
    const problem = `this session has taken no value of ${sequence ? `the sequence "${sequence.name}"` : "a sequence"}`;
    return fail(
      invalidQuery,
      literal(`${problem}, or ${rememberedSessions} others have since`, types.text),
      types.int64,
    );
  }

  /** Records the moves that are known, and gives the outputs that report the others. */
  close(): Write[] {
    const { binding, session } = this;
    return [...this.accounts.values()].flatMap((account) => {
      const { sequence, position, taken } = account;
      // A setval that leaves the value uncalled does not change `currval`.
      const from = taken ? { last: taken.value, isCalled: true } : sequence.position;
      if (taken) move(sequence, from, binding, { session, turn: taken.turn });
      if (position !== sequence.position && !position.isCalled)
        move({ ...sequence, position: from }, position, binding, { session, turn: this.turn });
      return account.setting || account.counts.length > 0 ? this.report(account, { session, turn: ++this.turn }) : [];
    });
  }

  private report({ sequence, position, counts, setting }: Account, taker: Taker): Write {
    const row = setting?.();
    const half = (name: string, value: Expr, operation: string): Expr =>
      coalesce(
        lower(name, [value], types.int64, (sql) => `${sql} ${operation}`, total),
        bigint(0),
      );
    const exprs = row
      ? [
          half(
            "given",
            lower("both", [row.value, row.isCalled], types.int64, (a, b) => `${a} IS NOT NULL AND ${b} IS NOT NULL`, {
              strict: false,
            }),
            "",
          ),
          half("called", row.isCalled, ""),
          half("high half", row.value, ">> 32"),
          half("low half", row.value, "& 4294967295"),
        ]
      : [sum(counts.map((count) => count()))];
    const items = exprs.map((expr, at) => ({ column: this.binding.ids.column(`count${at}`, types.int64), expr }));
    const columns = items.map(({ column }) => column);
    const { name, id: tableId, revision } = sequence.table;
    const draw = { column: sequence.column.id, from: position, taker };
    return {
      sink: { plan: compute(row?.plan ?? singleRow, items), columns, order: [] },
      output: {
        format: { kind: "result" },
        fields: columns.map((column) => ({ name: column.name, type: column.type, nullable: false })),
        target: { kind: "analysis", name, tableId, revision, columns: [], draw },
      },
    };
  }
}

function exhausted({ sequence, position }: Account): string {
  const { step, end } = courseOf(sequence, position);
  return `the sequence "${sequence.name}" has reached its ${step > 0n ? "maximum" : "minimum"} value, ${end}`;
}

export function withinBounds(value: Expr, sequence: Sequence): Expr {
  const [min, max] = boundsOf(sequence);
  const bounds = quoteText(`MINVALUE (${min}) and MAXVALUE (${max})`);
  const checks = (n: string): Check[] => [
    [
      `${n} NOT BETWEEN ${min} AND ${max}`,
      outOfRange,
      message`the value (${`CAST(${n} AS VARCHAR)`}) must lie between ${bounds}`,
    ],
  ];
  return lower(`between ${min} and ${max}`, [value], types.int64, (n) => n, { checks });
}
