// The table function through which the kernel takes decoded rows.
import { DuckDBTableFunction, type DuckDBType } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { present } from "../../errors/assert.ts";
import { OrreryError } from "../../errors/error.ts";
import type { Kernel } from "../../kernel/kernel.ts";
import { raisedMarker } from "../../kernel/sql.ts";
import type { DataType } from "../../types/data-type.ts";
import { kernelType } from "../../types/forms.ts";
import { type Slab, SlabReader } from "./slab.ts";

export interface Feed {
  readonly types: readonly DataType[];
  /** An estimate. */
  readonly rows: number;
  /** Called for each time that a query scans the feed. */
  start(): Generator<Slab>;
}

interface OpenFeed extends Feed {
  readonly kernel: Kernel;
  readonly kernelTypes: readonly DuckDBType[];
}

const functionName = "decoded_rows";
const feeds = new Map<number, OpenFeed>();
let feedCount = 0;

function register(kernel: Kernel): void {
  const wrapper = new DuckDBTableFunction();
  const scan = wrapper.table_function;
  duckdb.table_function_set_name(scan, functionName);
  duckdb.table_function_add_parameter(scan, duckdb.create_logical_type(duckdb.Type.BIGINT));
  duckdb.table_function_set_bind(scan, (info) => {
    const id = Number(duckdb.get_int64(duckdb.bind_get_parameter(info, 0)));
    const { kernelTypes, rows } = present(feeds.get(id));
    for (const [position, type] of kernelTypes.entries()) {
      const name = position === kernelTypes.length - 1 ? "file_index" : `d${position}`;
      duckdb.bind_add_result_column(info, name, type.toLogicalType().logical_type);
    }
    duckdb.bind_set_cardinality(info, Math.ceil(rows), false);
    duckdb.bind_set_bind_data(info, { id });
  });
  duckdb.table_function_set_init(scan, (info) => {
    const feed = present(feeds.get((duckdb.init_get_bind_data(info) as { id: number }).id));
    const slabs = feed.start();
    // A query with a limit does not read to the end.
    feed.kernel.onClose(() => slabs.return(undefined));
    duckdb.init_set_max_threads(info, feed.kernel.threads);
    duckdb.init_set_init_data(info, new SlabReader(feed.types, slabs));
  });
  duckdb.table_function_set_function(scan, (info, chunk) => {
    try {
      (duckdb.function_get_init_data(info) as SlabReader).fill(chunk);
    } catch (error) {
      const isUsers = error instanceof OrreryError && error.fault === "user";
      duckdb.function_set_error(info, isUsers ? `${raisedMarker}${error.code}:${error.message}` : String(error));
    }
  });
  kernel.connection.registerTableFunction(wrapper);
  duckdb.destroy_table_function_sync(scan);
  kernel.functions.add(functionName);
}

/** SQL for the feed as a table, with the columns `d0`, `d1` and so on, and `file_index`. It lasts as long as the kernel. */
export async function tableOf(feed: Feed, kernel: Kernel): Promise<string> {
  if (!kernel.functions.has(functionName)) register(kernel);
  const kernelTypes = await kernel.typesOf([...feed.types.map((type) => `CAST(NULL AS ${kernelType(type)})`), "0"]);
  const id = feedCount++;
  feeds.set(id, { ...feed, kernel, kernelTypes });
  kernel.onClose(() => feeds.delete(id));
  return `${functionName}(${id})`;
}
