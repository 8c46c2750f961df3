// The Log on a JetStream stream, whose Raft replicates it. A record's position is its sequence number.

import {
  connect,
  DiscardPolicy,
  ErrorCode,
  type JetStreamManager,
  type NatsConnection,
  type NatsError,
  StorageType,
  type StreamState,
  type TlsOptions,
} from "nats";
import pMap from "p-map";
import { unavailable } from "../errors/codes/cluster.ts";
import { badUsage } from "../errors/codes/job.ts";
import { storeDamaged } from "../errors/codes/store.ts";
import { OrreryError } from "../errors/error.ts";
import { brokerTls } from "../http/tls.ts";
import { delay } from "../time/delay.ts";
import type { LogEntry, TrimmedLog } from "./log.ts";
import { checkSuccession, checksumOf, decodeRecord, encodeRecord, noRecord, type StoredRecord } from "./record.ts";

/** Before this, a crash alone could erase a stream. */
const oldestServer = "2.10.23";
const timeoutMs = 2000;
const maxPublishTries = 6;
const codes = { noStream: 10059, noMessage: 10037, wrongSequence: [10071, 10164] };

const apiCodeOf = (error: unknown): number => (error as NatsError).api_error?.err_code ?? 0;

export class NatsLog implements TrimmedLog {
  /** A deposed leader may answer for a while. */
  readonly readsAreCurrent = false;
  private last = { position: 0, checksum: noRecord };

  private constructor(
    private readonly connection: NatsConnection,
    private readonly manager: JetStreamManager,
    private readonly name: string,
    private readonly replicas: number,
  ) {}

  /** `urls` are separated by commas, and may hold a user and password, or a token. */
  static async connect(urls: string, store: string): Promise<NatsLog> {
    const servers = urls.split(",").map((url) => new URL(url.includes("://") ? url : `nats://${url}`));
    const [user, pass] = [servers[0]?.username, servers[0]?.password].map((part) => decodeURIComponent(part ?? ""));
    const connection = await connect({
      servers: servers.map(({ host }) => host),
      // The client's own resolver knows no search domains, and so no short name of a Kubernetes Service.
      resolve: false,
      ...(pass ? { user, pass } : user ? { token: user } : {}),
      ...(servers[0]?.protocol === "tls:" && { tls: brokerTls as TlsOptions }),
      ...{ maxReconnectAttempts: -1, reconnectTimeWait: 200, pingInterval: 1000, maxPingOut: 2, timeout: timeoutMs },
    }).catch((error: Error) => Promise.reject(unavailable("NATS", error.message)));
    const { version = "", jetstream, connect_urls: known = [], cluster } = connection.info ?? {};
    if (version.localeCompare(oldestServer, "en", { numeric: true }) < 0 || !jetstream) {
      await connection.close();
      throw badUsage(
        `NATS must be ${oldestServer} or later with JetStream on, and this is ${version}${jetstream ? "" : " without it"}`,
      );
    }
    const manager = await connection.jetstreamManager({ checkAPI: false, timeout: timeoutMs });
    return new NatsLog(connection, manager, `orrery-${store}`, cluster || known.length > 1 ? 3 : 1);
  }

  async start(): Promise<number | undefined> {
    const state = await this.asking(() => this.state());
    return state && (state.first_seq > 1 ? state.first_seq : 0);
  }

  create(firstPosition?: number): Promise<void> {
    const { name, replicas } = this;
    const limits = { storage: StorageType.File, discard: DiscardPolicy.New, num_replicas: replicas, deny_delete: true };
    return this.asking(async () => {
      await this.manager.streams.add({ name, subjects: [name], first_seq: firstPosition, ...limits });
    });
  }

  read(after: number): Promise<LogEntry[]> {
    return this.asking(async () => {
      const state = await this.state();
      if (!state) throw storeDamaged(this.where(), "it is gone");
      if (state.last_seq < after)
        throw storeDamaged(this.where(), `it ends at record ${state.last_seq}, before ${after}`);
      if (state.first_seq > Math.max(after, 1)) throw storeDamaged(this.where(), `it no longer has record ${after}`);
      if (state.last_seq === after) return [];
      let link = await this.checksumAt(after);
      const positions = Array.from({ length: state.last_seq - after }, (_, index) => after + 1 + index);
      const records = await pMap(positions, (position) => this.load(position), { concurrency: 128 });
      return records.map((record, index) => {
        checkSuccession(record, after + 1 + index, link, this.where(record.position));
        link = record.checksum;
        this.last = { position: record.position, checksum: link };
        return { position: record.position, body: record.body };
      });
    });
  }

  append(entry: LogEntry): Promise<boolean> {
    return this.asking(async () => this.publish(entry, await this.checksumAt(entry.position - 1)));
  }

  trim(position: number): Promise<void> {
    return this.asking(async () => {
      if (position > 1) await this.manager.streams.purge(this.name, { seq: position });
    });
  }

  restart(position: number): Promise<void> {
    return this.asking(async () => {
      if (await this.state()) await this.manager.streams.delete(this.name);
      await this.create(position);
      if (!(await this.publish({ position, body: "" }, noRecord)))
        throw unavailable("NATS", "another replica is recovering");
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async publish(entry: LogEntry, link: string, tries = 1): Promise<boolean> {
    try {
      const expect = { lastSequence: entry.position - 1 };
      await this.connection.jetstream().publish(this.name, encodeRecord(entry, link), { expect, timeout: timeoutMs });
    } catch (error) {
      if (codes.wrongSequence.includes(apiCodeOf(error))) return false;
      // Nobody has taken it, as during an election or just after the stream was made.
      if ((error as NatsError).code !== ErrorCode.NoResponders || tries === maxPublishTries) throw error;
      await delay(50 * tries);
      return this.publish(entry, link, tries + 1);
    }
    this.last = { position: entry.position, checksum: checksumOf(entry, link) };
    return true;
  }

  private async state(): Promise<StreamState | undefined> {
    try {
      const { state, cluster } = await this.manager.streams.info(this.name);
      // Without a leader any server may answer, from a copy that is behind.
      if (this.replicas > 1 && !cluster?.leader) throw unavailable("NATS", "the stream has no leader");
      return state;
    } catch (error) {
      if (apiCodeOf(error) === codes.noStream) return undefined;
      throw error;
    }
  }

  private async load(position: number): Promise<StoredRecord> {
    const message = await this.manager.streams.getMessage(this.name, { seq: position }).catch((error) => {
      throw [codes.noMessage, codes.noStream].includes(apiCodeOf(error))
        ? storeDamaged(this.where(position), "it is missing")
        : error;
    });
    return decodeRecord(Buffer.from(message.data).toString(), this.where(position));
  }

  private async checksumAt(position: number): Promise<string> {
    if (position === 0) return noRecord;
    return this.last.position === position ? this.last.checksum : (await this.load(position)).checksum;
  }

  private where(position?: number): string {
    return `${position === undefined ? "" : `record ${position} of `}the NATS stream ${this.name}`;
  }

  /** An election looks like many things, such as JetStream not being enabled, so they all count as passing. */
  private async asking<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw error instanceof OrreryError ? error : unavailable("NATS", (error as Error).message);
    }
  }
}
