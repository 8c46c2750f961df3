// A connection after its startup: the simple and the extended protocol.

import { once } from "node:events";
import type { Socket } from "node:net";
import { maxScriptLength } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest } from "#lib/errors/codes/cluster.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { noTransaction } from "#lib/errors/codes/store.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { planField } from "#lib/plan/plan-lines.ts";
import { showSetting } from "#lib/session/definitions.ts";
import { preparedPrefix } from "#lib/session/settings.ts";
import type { CopyLayout } from "#lib/session/wire.ts";
import { log } from "#lib/telemetry/log.ts";
import type { Field } from "#lib/types/data-type.ts";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import { copiedRows, copyMessages, copyResponse } from "./copy.ts";
import { errorResponse, noticeResponse } from "./errors.ts";
import { int16, int32, type Message, type MessageReader, message } from "./messages.ts";
import { Portals } from "./portals.ts";
import { Named, type Portal, Prepared } from "./prepared.ts";
import { Rows, rowDescription } from "./rows.ts";
import { givesRows, type Outcome, queryName, type Session, type Statement } from "./session.ts";
import { spooled } from "./spool.ts";

const maxMessageBytes = 2 * maxScriptLength;
const flushBytes = 2 ** 16;
/** A result between these sizes is spooled, if the client may fetch it in parts. */
const spoolBytes = { least: 2 ** 16, most: 2 ** 32 };
const reported =
  `application_name client_encoding datestyle integer_datetimes intervalstyle server_encoding server_version
  standard_conforming_strings timezone`.split(/\s+/);

/** Of an error in `text`, counting characters from 1. Its place counts from the start of the statement that was sent. */
function positionOf({ span, place }: OrreryError, text: string, statement: Statement | undefined): number | undefined {
  if (place?.file !== queryName) return undefined;
  if (span || !statement) return span && [...text.slice(0, span.start)].length + 1;
  const lines = statement.text.split(/(?<=\n|\r(?!\n))/).slice(0, place.line - 1);
  return [...(text.slice(0, statement.span.start) + lines.join(""))].length + place.column;
}

const oidsOf = (fields: readonly Field[]): string => fields.map(({ type }) => postgresTypeOf(type).oid).join();

export class Connection {
  private readonly statements = new Named<Prepared>("prepared statement");
  private readonly portals = new Portals();
  private readonly told = new Map<string, string>();
  private output: Buffer[] = [];
  private outputBytes = 0;
  private running = new AbortController();
  private readonly departure = new AbortController();
  /** After an error, the extended protocol drops all up to the next Sync. */
  private isSkipping = false;
  /** What an error would be about. */
  private subject: { text: string; statement?: Statement | undefined } = { text: "" };

  constructor(
    private readonly socket: Socket,
    private readonly reader: MessageReader,
    private readonly session: Session,
    private readonly spoolFolder: string,
  ) {
    for (const event of ["end", "close"]) socket.once(event, () => this.departure.abort());
    socket.once("close", () => this.cancel());
  }

  cancel(): void {
    this.running.abort();
  }

  async serve(): Promise<void> {
    try {
      await this.ready();
      for (let next = await this.receive(); next && next.type !== "X"; next = await this.receive()) {
        if (next.type === "S") this.isSkipping = false;
        if (this.isSkipping) continue;
        this.running = new AbortController();
        await this.handle(next).catch((error) => this.fail(error, next));
        if (/[QSF]/.test(next.type)) await this.ready();
        else if (next.type === "H" || this.isSkipping || this.outputBytes > flushBytes) await this.flush();
      }
    } finally {
      await this.portals.closeAll(() => true);
    }
  }

  private receive(): Promise<Message | undefined> {
    return this.reader.next(maxMessageBytes);
  }

  private send(bytes: Buffer): void {
    this.output.push(bytes);
    this.outputBytes += bytes.length;
  }

  private async flush(): Promise<void> {
    const bytes = (this.output.length === 1 && this.output[0]) || Buffer.concat(this.output);
    [this.output, this.outputBytes] = [[], 0];
    if (!this.socket.write(bytes)) await once(this.socket, "drain", { signal: this.departure.signal });
  }

  private async ready(): Promise<void> {
    const { settings } = this.session;
    if (!settings.transaction) await this.portals.closeAll(({ isHeld }) => !isHeld);
    for (const { name, value } of reported.map((each) => showSetting(each, settings))) {
      if (this.told.get(name) !== value) this.send(message("S", name, value));
      this.told.set(name, value);
    }
    this.send(message("Z", Buffer.from({ idle: "I", open: "T", failed: "E" }[this.session.live.status])));
    await this.flush();
  }

  private fail(thrown: unknown, { type }: Message): void {
    if (this.socket.destroyed) throw thrown;
    const error = toOrreryError(thrown);
    this.session.live.fail();
    if (error.cause) log.error({ err: error.cause }, error.message);
    this.send(errorResponse(error, "ERROR", positionOf(error, this.subject.text, this.subject.statement)));
    this.isSkipping = !/[QSF]/.test(type);
  }

  private async handle(request: Message): Promise<void> {
    const { signal } = this.running;
    switch (request.type) {
      case "Q":
        return this.query(request.text());
      case "P": {
        const [name, text] = [request.text(), request.text()];
        this.subject = { text };
        this.statements.add(
          name,
          await Prepared.parse(
            text,
            request.list(() => request.int32()),
            this.session,
          ),
        );
        return this.send(message("1"));
      }
      case "B": {
        const [name, prepared] = [request.text(), this.statements.find(request.text())];
        this.subject = prepared;
        if (name === "") await this.portals.close(name);
        this.portals.add(name, await prepared.bind(request, this.session, signal));
        return this.send(message("2"));
      }
      case "D":
        return request.bytes(1).toString() === "S"
          ? this.describeStatement(request.text())
          : this.describePortal(request.text());
      case "E":
        return this.execute(this.portals.find(request.text()), request.int32());
      case "C":
        if (request.bytes(1).toString() === "S") this.statements.delete(request.text());
        else await this.portals.close(request.text());
        return this.send(message("3"));
      case "S":
      case "H":
      // What is left of a COPY that has failed.
      case "d":
      case "c":
      case "f":
        return;
      default:
        throw request.type === "F"
          ? notSupported("a fast-path call")
          : badRequest(`there is no message "${request.type}"`);
    }
  }

  private async query(text: string): Promise<void> {
    this.subject = { text };
    const statements = await this.session.parse(text);
    for (const statement of statements.length > 0 ? statements : [undefined]) {
      this.subject = { text, statement };
      await this.portals.close("");
      const portal: Portal = { statement, values: [], formats: [], size: 0 };
      this.portals.set("", portal);
      await this.start(portal, false);
      if (portal.rows) this.send(rowDescription(portal.rows.fields, portal.formats));
      await this.execute(portal, 0);
    }
  }

  private async describeStatement(name: string): Promise<void> {
    const prepared = this.statements.find(name);
    this.subject = prepared;
    const oids = await prepared.describe(this.session, this.running.signal);
    this.send(message("t", int16(oids.length), ...oids.map(int32)));
    const wire = prepared.statement?.wire;
    const fields = wire?.does === "fetch" ? this.portals.get(wire.cursor)?.rows?.fields : prepared.fields;
    this.send(fields ? rowDescription(fields, []) : message("n"));
  }

  /** A query is run now, which saves compiling it twice. */
  private async describePortal(name: string): Promise<void> {
    const portal = this.portals.find(name);
    const { statement, formats } = portal;
    if (statement?.command === "EXPLAIN") return this.send(rowDescription([planField], formats));
    if (statement?.returns && portal.prepared && !portal.tag) {
      // A client may describe a change and then not execute it.
      if (!portal.prepared.fields) await portal.prepared.describe(this.session, this.running.signal);
      return this.send(rowDescription(present(portal.prepared.fields), formats));
    }
    if (statement && (givesRows(statement) || statement.command === "FETCH"))
      await this.start(portal, name !== "", true);
    this.send(portal.rows ? rowDescription(portal.rows.fields, formats) : message("n"));
  }

  private async start(portal: Portal, mayPause: boolean, isDescribed = false): Promise<void> {
    const { statement, prepared } = portal;
    if (prepared) this.subject = prepared;
    if (statement?.command === "DEALLOCATE" && this.deallocate(statement)) portal.tag = statement.command;
    if (!statement || portal.tag) return;
    const { wire } = statement;
    if (wire?.does === "declare" && !wire.isHeld && !this.session.settings.transaction) throw noTransaction("a cursor");
    const outcome =
      wire?.does === "copy-in"
        ? await this.copyIn(statement, wire.layout)
        : await this.session.run(statement, portal.values, this.running.signal);
    for (const notice of outcome.notices) this.send(noticeResponse(notice));
    if (outcome.tag === "DISCARD ALL") this.statements.clear();
    const rows = await this.rowsOf(outcome, mayPause || wire?.does === "declare");
    portal.rows = rows;
    if (rows && !isDescribed && prepared?.fields && oidsOf(prepared.fields) !== oidsOf(rows.fields))
      throw notSupported("a prepared statement whose columns have changed").hinting("prepare it again");
    if (rows && wire?.does === "copy-out")
      Object.assign(portal, { tag: await this.copyOut(rows, wire.layout), rows: undefined });
    else portal.tag = (wire && "cursor" in wire ? await this.portals.serve(wire, portal) : undefined) ?? outcome.tag;
  }

  private async rowsOf({ rows }: Outcome, mayPause: boolean): Promise<Rows | undefined> {
    const result = rows?.head.results[0];
    if (!rows || !result) return undefined;
    const spools = mayPause && result.bytes > spoolBytes.least && result.bytes < spoolBytes.most;
    return new Rows(result.fields, result.rowCount, spools ? await spooled(rows.lines, this.spoolFolder) : rows.lines);
  }

  private async copyIn(statement: Statement, layout: CopyLayout): Promise<Outcome> {
    const { signal } = this.running;
    const fields = present((await this.session.describe(statement, [], signal)).fields);
    this.send(copyResponse("G", layout, fields));
    await this.flush();
    const rows = copiedRows(() => this.receive(), layout, fields);
    // If storing them fails, a read may still be under way, and no other may start before it ends.
    return this.session.copyIn(statement, rows, signal).finally(() => rows.return(undefined));
  }

  private async copyOut(rows: Rows, layout: CopyLayout): Promise<string> {
    const tag = `COPY ${rows.left}`;
    for await (const messages of copyMessages(rows, layout)) await this.sendRows(messages);
    return tag;
  }

  private async sendRows(messages: Buffer): Promise<void> {
    if (this.running.signal.aborted) throw cancelled();
    this.send(messages);
    if (this.outputBytes > flushBytes) await this.flush();
  }

  /** Drivers also drop the protocol's own statements by SQL. True if it named one. */
  private deallocate({ sets }: Statement): boolean {
    const name = present(Object.keys(sets)[0]).slice(preparedPrefix.length);
    if (name === "*") this.statements.clear();
    return name !== "*" && this.statements.delete(name.slice(1, -1));
  }

  private async execute(portal: Portal, limit: number): Promise<void> {
    if (!portal.statement) return this.send(message("I"));
    await this.start(portal, limit > 0);
    const { rows, formats } = portal;
    const most = limit > 0 ? limit : Infinity;
    let sent = 0;
    while (rows && rows.left > 0 && sent < most) {
      const { count, messages } = await rows.next(most - sent, formats);
      sent += count;
      await this.sendRows(messages);
    }
    const tag = present(portal.tag);
    this.send(rows?.left ? message("s") : message("C", tag === "SELECT" ? `SELECT ${sent}` : tag));
  }
}
