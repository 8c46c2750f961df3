// The prepared statements and portals of the extended protocol.
import type { Argument } from "#lib/cluster/job.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { alreadyExists, limitExceeded, notSupported, syntaxError, unknownName } from "#lib/errors/codes/compile.ts";
import type { Field } from "#lib/types/data-type.ts";
import { postgresTypeOf, postgresTypes, typeOfOid } from "#lib/types/postgres-types.ts";
import { fromBinary } from "./binary.ts";
import { type Message, utf8 } from "./messages.ts";
import { isBinary, type RowSource } from "./rows.ts";
import type { Session, Statement } from "./session.ts";

const maxParameters = 65_535;
const most = { count: 10_000, bytes: 2 ** 26 };
const unknownOid = 705;
const textOid = postgresTypes.text[0];

/** Text has no type of its own, so that it can stand for a date or a number as a quoted literal does. */
function typeNameOf(oid: number): string | undefined {
  const type = typeOfOid(oid);
  if (!type && oid !== 0 && oid !== unknownOid) throw notSupported(`a parameter of the type ${oid}`);
  if (type?.isArray) return `${type.name}[]`;
  return type && !/^(?:text|varchar|bpchar|name)$/.test(type.name) ? type.name : undefined;
}

export class Prepared {
  /** As the client was told. Its decoders count on them. */
  fields: readonly Field[] | undefined;
  private inferred: number[] | undefined;

  private constructor(
    readonly text: string,
    /** Unset for an empty query. */
    readonly statement: Statement | undefined,
    private readonly declared: readonly number[],
  ) {}

  static async parse(text: string, oids: readonly number[], session: Session): Promise<Prepared> {
    const [statement, other] = await session.parse(text);
    if (other) throw syntaxError("a prepared statement cannot hold several").at(other.span);
    const length = (statement?.parameters ?? []).reduce(
      (count, name) => Math.max(count, Number(name) || 0),
      oids.length,
    );
    if (length > maxParameters) throw limitExceeded("the number of parameters", maxParameters);
    return new Prepared(
      text,
      statement,
      Array.from({ length }, (_, at) => (oids[at] === unknownOid ? 0 : (oids[at] ?? 0))),
    );
  }

  get size(): number {
    return this.text.length + 8 * this.declared.length;
  }

  /** The types of its parameters. */
  async describe(session: Session, signal: AbortSignal): Promise<number[]> {
    const found = this.statement && (await session.describe(this.statement, this.declared.map(typeNameOf), signal));
    this.fields = this.statement?.wire ? undefined : found?.fields;
    this.inferred = this.declared.map((oid, at) => {
      const type = found?.parameters[at];
      return oid || (type ? postgresTypeOf(type).oid : textOid);
    });
    return this.inferred;
  }

  async bind(message: Message, session: Session, signal: AbortSignal): Promise<Portal> {
    const formats = message.list(() => message.uint16());
    const given = message.list(() => message.value());
    const { declared } = this;
    if (given.length !== declared.length)
      throw badRequest(`the statement takes ${declared.length} parameter(s), not ${given.length}`);
    const needsTypes = given.some((value, at) => value && isBinary(formats, at) && !declared[at]);
    const oids = this.inferred ?? (needsTypes ? await this.describe(session, signal) : declared);
    const values = given.map((bytes, at): Argument => {
      const value = bytes && (isBinary(formats, at) ? fromBinary(bytes, oids[at] ?? 0) : utf8(bytes));
      if (value?.includes("\0")) throw badRequest(`the parameter $${at + 1} holds a zero byte`);
      return { type: typeNameOf(declared[at] ?? 0), value };
    });
    const size = values.reduce((sum, { value }) => sum + (value?.length ?? 0), this.size);
    return { prepared: this, statement: this.statement, values, size, formats: message.list(() => message.uint16()) };
  }
}

export interface Portal {
  readonly prepared?: Prepared;
  readonly statement: Statement | undefined;
  readonly values: readonly Argument[];
  formats: readonly number[];
  readonly size: number;
  /** Set once it has run. */
  tag?: string;
  rows?: RowSource | undefined;
  /** A cursor that outlasts its transaction. */
  readonly isHeld?: boolean;
}

/** Prepared statements or portals, by name. The one without a name is simply replaced. */
export class Named<Item extends { readonly size: number }> extends Map<string, Item> {
  constructor(private readonly what: string) {
    super();
  }

  add(name: string, item: Item): void {
    if (name !== "" && this.has(name)) throw alreadyExists(this.what, name);
    if (this.size >= most.count) throw limitExceeded(`the number of ${this.what}s`, most.count);
    let bytes = item.size;
    for (const [other, { size }] of this) bytes += other === name ? 0 : size;
    if (bytes > most.bytes) throw limitExceeded(`the size of all ${this.what}s`, most.bytes);
    this.set(name, item);
  }

  find(name: string): Item {
    const item = this.get(name);
    if (!item) throw unknownName(this.what, name);
    return item;
  }
}
