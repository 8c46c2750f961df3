// Calls between services: a POST of JSON for each operation of a table of schemas.
import { randomUUID } from "node:crypto";
import type * as z from "zod/mini";
import { present } from "../errors/assert.ts";
import { isUnavailable, persisting, sendForJson } from "./request.ts";

export interface Operation {
  readonly input: z.ZodMiniType;
  readonly output: z.ZodMiniType;
}
export type Api = Readonly<Record<string, Operation>>;
export type InputOf<O extends Operation> = z.infer<O["input"]>;
export type OutputOf<O extends Operation> = z.infer<O["output"]>;

export interface Credentials {
  readonly token: string;
  /** The virtual cluster to act in, where the token is good for several. */
  readonly vc?: string | undefined;
}

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** A change that is repeated under one id is made once. Each call has its own by default. */
  readonly requestId?: string | undefined;
  /** How long to keep trying while no replica answers. */
  readonly persistMs?: number | undefined;
  /** How long the call itself may take, beyond the usual. */
  readonly slowMs?: number | undefined;
}

export type RpcClient<A extends Api> = {
  readonly [Name in keyof A]: (input: InputOf<A[Name]>, options?: CallOptions) => Promise<OutputOf<A[Name]>>;
};

export const vcHeader = "orrery-vc";
export const requestIdHeader = "idempotency-key";

const usualPatienceMs = 2500;
const defaultPersistMs = 60_000;

/** The replicas of one service. Callers stay with the one that last answered. */
export class Endpoint<A extends Api> {
  private current = 0;

  constructor(
    private readonly api: A,
    private readonly urls: readonly string[],
    private readonly transport = sendForJson,
  ) {}

  as(credentials: Credentials): RpcClient<A> {
    const methods = Object.keys(this.api).map((name) => [
      name,
      (input: unknown, options: CallOptions = {}) => this.call(name, input, credentials, options),
    ]);
    return Object.fromEntries(methods);
  }

  private call(name: string, json: unknown, { token, vc }: Credentials, options: CallOptions): Promise<unknown> {
    const { signal, requestId = randomUUID(), persistMs = defaultPersistMs, slowMs = 0 } = options;
    const headers = { [vcHeader]: vc, [requestIdHeader]: requestId };
    const started = performance.now();
    const attempt = async (): Promise<unknown> => {
      const index = this.current;
      const url = `${present(this.urls[index], "an address")}/${name}`;
      // Patience grows, so that a call which is merely slow does end.
      const patienceMs = Math.round(usualPatienceMs + slowMs + (performance.now() - started) / 2);
      try {
        return await this.transport({ method: "POST", url, token, headers, json, signal, patienceMs });
      } catch (error) {
        if (isUnavailable(error) && this.current === index) this.current = (index + 1) % this.urls.length;
        throw error;
      }
    };
    return persisting(attempt, { forMs: persistMs, signal });
  }
}
