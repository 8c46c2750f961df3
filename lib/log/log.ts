/** A record, or a snapshot of the state after that record. Positions count from 1, without gaps. */
export interface LogEntry {
  readonly position: number;
  readonly body: string;
}

/** The port to an ordered, durable list of records that any number of processes share. */
export interface Log {
  /** Every record after a position, in order. */
  read(after: number): Promise<LogEntry[]>;
  /** Adds the next record, durably. False if another writer has taken the position. */
  append(entry: LogEntry): Promise<boolean>;
  /** Some snapshot that was saved, usually the latest. */
  loadSnapshot(): Promise<LogEntry | undefined>;
  saveSnapshot(entry: LogEntry): Promise<void>;
}
