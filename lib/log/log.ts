/** A record, or a snapshot of the state after that record. Positions count from 1, without gaps. */
export interface LogEntry {
  readonly position: number;
  readonly body: string;
}

/** The port to an ordered, durable list of records that any number of processes share. */
export interface Log {
  /** The records after a position, in order. STORE_DAMAGED if the log no longer has that position. */
  read(after: number): Promise<LogEntry[]>;
  /** Adds the next record, durably. False if another writer has taken the position. After a failure it may be there. */
  append(entry: LogEntry): Promise<boolean>;
}

/** A log that keeps every record, and a snapshot beside them. */
export interface SnapshotLog extends Log {
  /** Some snapshot that was saved, usually the latest. */
  loadSnapshot(): Promise<LogEntry | undefined>;
  saveSnapshot(entry: LogEntry): Promise<void>;
}

/** A log whose snapshots lie elsewhere, so that it can drop its early records. */
export interface TrimmedLog extends Log {
  /** Whether `read` is sure to give every record. If not, only an append shows that there are no more. */
  readonly readsAreCurrent: boolean;
  /** The lowest position to read after. Undefined where the log does not exist. */
  start(): Promise<number | undefined>;
  /** Makes an empty log, unless there is one. */
  create(): Promise<void>;
  /** Drops the records before a position. No writer can ever take theirs again. */
  trim(position: number): Promise<void>;
  /** Replaces the whole log with one that starts at a position beyond any that it had. */
  restart(position: number): Promise<void>;
  close(): Promise<void>;
}
