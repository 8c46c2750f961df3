// What `import ... from "orrery"` gives.
export type { Input, Output, RowsHead, TableInfo } from "../api/routes.ts";
export type { Grant, TokenInfo, UserRole } from "../cluster/access.ts";
export type { JobInfo, JobPhase, Wait } from "../cluster/job.ts";
export type { VcInfo, VcSettings } from "../cluster/virtual-cluster.ts";
export { OrreryError } from "../errors/error.ts";
export type { DataType, Field } from "../types/data-type.ts";
export type { Appended, FileInfo, Files, Health, TrashEntry } from "../volume/files.ts";
export { OrreryClient, type QueryResult, type Row, rowsIn } from "./client.ts";
export type { ClientOptions } from "./connection.ts";
export type { WaitOptions } from "./jobs.ts";
export type { QueryOptions, RowReader } from "./queries.ts";
export type { KeyRange, Value } from "./rows.ts";
export { type Content, rereadable } from "./upload.ts";
export type * from "./user-code.ts";
