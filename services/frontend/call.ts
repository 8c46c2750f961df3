import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import type { Input, JsonRouteName, Output, RouteName } from "#lib/api/routes.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import type { Credentials } from "#lib/http/rpc.ts";
import type { Files } from "#lib/volume/files.ts";

/** One request, and the cluster as its token may see it. */
export interface Call {
  readonly credentials: Credentials;
  readonly metadata: MetadataClient;
  readonly files: Files;
  readonly requestId: string | undefined;
  /** Aborts when the caller leaves. */
  readonly signal: AbortSignal;
  readonly headers: IncomingHttpHeaders;
  /** An upload's bytes. Throws if they are cut short. */
  readonly body: AsyncIterable<Uint8Array>;
}

/** What a request has over a plain folder too. */
export type PlainCall = Omit<Call, "metadata">;

export type Caller = Pick<Call, "metadata" | "signal">;

export interface StreamedAnswer {
  readonly status?: number;
  readonly headers?: OutgoingHttpHeaders;
  /** Always announced, so that no client can take part of the answer for all of it. */
  readonly length: number;
  readonly bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export type Handlers<Given = Call> = {
  readonly [Name in RouteName]: (
    input: Input<Name>,
    call: Given,
  ) => Promise<Name extends JsonRouteName ? Output<Name> : StreamedAnswer>;
};

/** Waits for the first bytes, so that a source which cannot begin fails while an error can still be answered. */
export async function begun(bytes: AsyncIterable<Uint8Array>): Promise<AsyncIterable<Uint8Array>> {
  const iterator = bytes[Symbol.asyncIterator]();
  let first: IteratorResult<Uint8Array> | undefined = await iterator.next();
  const next = async (): Promise<IteratorResult<Uint8Array>> => {
    const result = first ?? iterator.next();
    first = undefined;
    return result;
  };
  return { [Symbol.asyncIterator]: () => ({ next, return: iterator.return?.bind(iterator) }) };
}

/** Closes a source that has begun and will not be sent. */
export async function discard(bytes: StreamedAnswer["bytes"]): Promise<void> {
  for await (const _ of bytes) break;
}
