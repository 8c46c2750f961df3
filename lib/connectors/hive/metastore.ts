// A client of the Hive metastore. The numbers are the ids of fields in its hive_metastore.thrift.
import { connect } from "node:net";
import { addressOf, type OpenConnection } from "../connection.ts";
import { Refusal, retrying, unless } from "../retry.ts";
import { type HiveStorage, type HiveTable, markParameter, type Registration } from "./registration.ts";
import { decodeReply, encodeCall, NotThrift, noStructs, Short, type Struct } from "./thrift.ts";

export interface HivePartition {
  readonly values: readonly string[];
  readonly storage: HiveStorage;
}

const silenceMs = 120_000;
const partitionsPerCall = 500;
const [missing, existing, failed] = ["NoSuchObjectException", "AlreadyExistsException", "MetaException"];

/** For each method, its exceptions that have a meaning here, by their ids. */
const exceptions: Readonly<Record<string, Readonly<Record<number, string>>>> = {
  get_database: { 1: missing },
  get_table_req: { 2: missing },
  create_database: { 1: existing },
  create_table: { 1: existing },
  drop_table: { 1: missing },
  drop_partition: { 1: missing },
};

const textOf = (value: unknown): string => String(value ?? "");
const recordOf = (value: unknown): Record<string, string> => Object.fromEntries((value ?? []) as Map<string, string>);

function columnsOf(value: unknown): HiveStorage["columns"] {
  return ((value ?? []) as Struct[]).map((field) => ({
    name: textOf(field[1]),
    type: textOf(field[2]),
    comment: field[3] as string | undefined,
  }));
}

function storageOf(value: unknown): HiveStorage {
  const stored = (value ?? {}) as Struct;
  const serde = (stored[7] ?? {}) as Struct;
  return {
    ...{ columns: columnsOf(stored[1]), location: textOf(stored[2]), buckets: Number(stored[6] ?? -1) },
    ...{ inputFormat: textOf(stored[3]), outputFormat: textOf(stored[4]) },
    ...{ serde: textOf(serde[2]), serdeParameters: recordOf(serde[3]) },
  };
}

function columnStructs(columns: HiveStorage["columns"]): readonly Struct[] {
  return columns.length > 0 ? columns.map(({ name, type, comment }) => ({ 1: name, 2: type, 3: comment })) : noStructs;
}

function storageStruct({
  columns,
  location,
  inputFormat,
  outputFormat,
  buckets,
  serde,
  serdeParameters,
}: HiveStorage): Struct {
  const serdeInfo = { 2: serde, 3: new Map(Object.entries(serdeParameters)) };
  return {
    1: columnStructs(columns),
    2: location,
    3: inputFormat,
    4: outputFormat,
    5: false,
    6: buckets,
    7: serdeInfo,
    8: [],
    9: noStructs,
    10: new Map(),
  };
}

function batchesOf<T>(items: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / partitionsPerCall) }, (_, at) =>
    items.slice(at * partitionsPerCall, (at + 1) * partitionsPerCall),
  );
}

export class Metastore {
  constructor(
    private readonly connection: OpenConnection,
    private readonly signal?: AbortSignal,
  ) {}

  databases(): Promise<string[]> {
    return this.doing("list databases", () => this.call("get_all_databases", {}));
  }

  /** Undefined if there is no such database. */
  tables(database: string): Promise<string[] | undefined> {
    return this.doing(`list the tables of ${database}`, async () => {
      const found = await this.call<Struct>("get_database", { 1: database }).catch(unless(missing));
      return found && this.call<string[]>("get_all_tables", { 1: database });
    });
  }

  table(database: string, table: string): Promise<HiveTable | undefined> {
    return this.doing(`describe ${database}.${table}`, () => this.findTable(database, table));
  }

  async partitions(database: string, table: string): Promise<HivePartition[]> {
    const [what, named] = [`list the partitions of ${database}.${table}`, { 1: database, 2: table }];
    const names = await this.doing(what, () =>
      this.call<string[]>("get_partition_names", { ...named, 3: new Short(-1) }),
    );
    const found: HivePartition[] = [];
    for (const batch of batchesOf(names)) {
      const structs = await this.doing(what, () =>
        this.call<Struct[]>("get_partitions_by_names", { ...named, 3: batch }),
      );
      found.push(...structs.map((each) => ({ values: each[1] as string[], storage: storageOf(each[6]) })));
    }
    return found;
  }

  /** It may be repeated. No file is ever deleted. */
  register(change: Registration): Promise<unknown> {
    const { kind, database } = change;
    if (kind === "create-database")
      return this.doing(`create ${database}`, () =>
        this.call("create_database", { 1: { 1: database } }).catch(unless(existing)),
      );
    const [{ table }, now] = [change, Math.floor(Date.now() / 1000)];
    return this.doing(`change ${database}.${table}`, async () => {
      if (change.kind === "drop-table")
        return this.call("drop_table", { 1: database, 2: table, 3: false }).catch(unless(missing));
      if (change.kind === "drop-partition")
        return this.call("drop_partition", { 1: database, 2: table, 3: change.values, 4: false }).catch(
          unless(missing),
        );
      const found = await this.findTable(database, table);
      if (change.kind === "create-table") {
        const { storage, partitionKeys, parameters, type } = change.definition;
        if (found && found.parameters[markParameter] === parameters[markParameter]) return undefined;
        const owner = this.connection.secrets.HADOOP_USER_NAME ?? "orrery";
        const described = {
          7: storageStruct(storage),
          8: columnStructs(partitionKeys),
          9: new Map(Object.entries(parameters)),
          12: type,
        };
        return this.call("create_table", { 1: { 1: table, 2: database, 3: owner, 4: now, 5: 0, 6: 0, ...described } });
      }
      if (!found) throw new Refusal(missing, "the table has been dropped");
      for (const batch of batchesOf(change.partitions)) {
        const partitions = batch.map(({ values, folder }) => {
          const location = /^\w+:\//.test(folder) ? folder : `${found.storage.location}/${folder}`;
          return {
            1: values,
            2: database,
            3: table,
            4: now,
            5: 0,
            6: storageStruct({ ...found.storage, location }),
            7: new Map(),
          };
        });
        await this.call("add_partitions_req", { 1: { 1: database, 2: table, 3: partitions, 4: true, 5: false } });
      }
      return undefined;
    });
  }

  private async findTable(database: string, table: string): Promise<HiveTable | undefined> {
    const result = await this.call<Struct>("get_table_req", { 1: { 1: database, 2: table } }).catch(unless(missing));
    const found = result?.[1] as Struct | undefined;
    return (
      found && {
        type: textOf(found[12]),
        storage: storageOf(found[7]),
        partitionKeys: columnsOf(found[8]),
        parameters: recordOf(found[9]),
      }
    );
  }

  private doing<T>(what: string, work: () => Promise<T>): Promise<T> {
    return retrying({ connection: this.connection, what, signal: this.signal }, work);
  }

  private async call<Result>(method: string, args: Struct): Promise<Result> {
    const socket = connect({ ...addressOf(new URL(this.connection.url)), noDelay: true, timeout: silenceMs });
    const stop = (): void => void socket.destroy(Object.assign(new Error("it does not answer"), { code: "ETIMEDOUT" }));
    socket.on("timeout", stop).write(encodeCall(method, args));
    this.signal?.addEventListener("abort", stop);
    try {
      const { isException, fields } = await decodeReply(socket);
      if (isException)
        throw new Refusal("TApplicationException", `${textOf(fields[1])}; Orrery needs Hive 2.3 or later`);
      const [id, thrown] = Object.entries(fields).find(([key]) => key !== "0") ?? [];
      if (thrown)
        throw new Refusal(
          exceptions[method]?.[Number(id)] ?? failed,
          textOf((thrown as Struct)[1]).split("\n")[0] ?? "",
        );
      if (method.startsWith("get_") && fields[0] === undefined) throw new Error("its answer is empty");
      return fields[0] as Result;
    } catch (error) {
      throw error instanceof NotThrift ? new Refusal("not Thrift", `it answered with ${error.message}`) : error;
    } finally {
      this.signal?.removeEventListener("abort", stop);
      socket.destroy();
    }
  }
}
