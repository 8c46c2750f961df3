// The one door to the API server. Objects travel as plain JSON, since the library's typed calls drop unknown fields.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node";
import { present } from "#lib/errors/assert.ts";

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string | undefined;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string | undefined>>;
  readonly annotations?: Readonly<Record<string, string | undefined>>;
  readonly ownerReferences?: readonly OwnerReference[];
}

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
}

export interface KubeObject {
  readonly metadata: ObjectMeta;
}

export type Address = Pick<ObjectMeta, "name" | "namespace">;

/** A kind of resource, whose objects have the type `T`. */
export interface Kind<T extends KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly type?: T;
}

export type WatchEvent<T> =
  | { readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; readonly object: T }
  | { readonly type: "ERROR"; readonly object: { readonly code: number; readonly message: string } };

export class KubeError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const statuses = { forbidden: 403, notFound: 404, conflict: 409, gone: 410, invalid: 422 };

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof KubeError && error.status === status;
}

/** For `catch`: one status means that there is no answer. */
export function ignoring(status: number): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, status)) throw error;
  };
}

interface Request {
  readonly method?: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly signal?: AbortSignal;
}

const patienceMs = 30_000;
const pageSize = 500;
const fieldManager = "orrery";

function pathOf({ apiVersion, plural }: Kind<KubeObject>, { namespace, name }: Partial<Address>): string {
  const steps = [...(namespace ? ["namespaces", namespace] : []), plural, ...(name ? [name] : [])];
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/${steps.map(encodeURIComponent).join("/")}`;
}

export class KubeClient {
  private readonly config = new KubeConfig();

  /** From the pod's service account, or from KUBECONFIG. */
  constructor() {
    this.config.loadFromDefault();
  }

  get<T extends KubeObject>(kind: Kind<T>, address: Address): Promise<T | undefined> {
    return this.call<T>(pathOf(kind, address), {}).catch(ignoring(statuses.notFound));
  }

  async list<T extends KubeObject>(
    kind: Kind<T>,
    { namespace, labelSelector }: { readonly namespace?: string; readonly labelSelector?: string | undefined } = {},
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const items: T[] = [];
    for (let next: string | undefined; ; ) {
      const page: { items: T[]; metadata: { resourceVersion: string; continue?: string } } = await this.call(
        pathOf(kind, { namespace }),
        { query: { labelSelector, limit: pageSize, continue: next } },
      );
      items.push(...page.items);
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** Ends when the server ends it, after about `timeoutSeconds`. */
  async *watch<T extends KubeObject>(
    kind: Kind<T>,
    query: { resourceVersion: string; labelSelector: string | undefined; timeoutSeconds: number },
  ): AsyncIterable<WatchEvent<T>> {
    // A connection that has died silently would otherwise be waited on for ever.
    const signal = AbortSignal.timeout(1000 * query.timeoutSeconds + patienceMs);
    const answer = await this.send(pathOf(kind, {}), {
      query: { ...query, watch: true, allowWatchBookmarks: true },
      signal,
    });
    try {
      for await (const line of createInterface({ input: answer })) yield JSON.parse(line);
    } finally {
      answer.destroy();
    }
  }

  create<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...object };
    return this.call(pathOf(kind, { namespace: object.metadata.namespace }), { method: "POST", body });
  }

  /** Server-side apply. */
  apply<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T> {
    return this.call(pathOf(kind, object.metadata), {
      method: "PATCH",
      query: { fieldManager, force: true },
      contentType: "application/apply-patch+yaml",
      body: { apiVersion: kind.apiVersion, kind: kind.kind, ...object },
    });
  }

  /** A merge patch. With `metadata.resourceVersion` in it, it conflicts if the object has changed. */
  patch<T extends KubeObject>(kind: Kind<T>, address: Address, body: object): Promise<T> {
    return this.call(pathOf(kind, address), { method: "PATCH", contentType: "application/merge-patch+json", body });
  }

  /** Conflicts if the object has changed since it was read. */
  setStatus<T extends KubeObject & { status?: object }>(kind: Kind<T>, object: T, status: T["status"]): Promise<T> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...object, status };
    return this.call(`${pathOf(kind, object.metadata)}/status`, { method: "PUT", body });
  }

  /** With a `uid`, it spares a later object of the same name. */
  async remove(kind: Kind<KubeObject>, { uid, ...address }: Address & { readonly uid?: string }): Promise<void> {
    const body = { preconditions: { uid }, propagationPolicy: "Background" };
    await this.call(pathOf(kind, address), { method: "DELETE", body })
      .catch(ignoring(statuses.notFound))
      .catch(ignoring(statuses.conflict));
  }

  private async call<T>(path: string, request: Request): Promise<T> {
    return (await json(await this.send(path, { signal: AbortSignal.timeout(patienceMs), ...request }))) as T;
  }

  private async send(
    path: string,
    { method, query = {}, body, contentType, signal }: Request,
  ): Promise<IncomingMessage> {
    const url = new URL(present(this.config.getCurrentCluster(), "a Kubernetes cluster").server + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const text = body === undefined ? "" : JSON.stringify(body);
    const headers = { "content-type": contentType ?? "application/json", "content-length": Buffer.byteLength(text) };
    const options: https.RequestOptions = { method, headers: { ...headers, "user-agent": fieldManager }, signal };
    await this.config.applyToHTTPSOptions(options);
    // The library makes an agent for each call, and so a TLS handshake too.
    const answer = await new Promise<IncomingMessage>((resolve, reject) =>
      (url.protocol === "https:" ? https : http)
        .request(url, { ...options, agent: undefined }, resolve)
        .on("error", reject)
        .end(text),
    );
    const { statusCode = 0 } = answer;
    if (statusCode < 300) return answer;
    const refusal = (await json(answer).catch(() => undefined)) as { message?: string } | undefined;
    throw new KubeError(statusCode, refusal?.message ?? `the API server answered with status ${statusCode}`);
  }
}
