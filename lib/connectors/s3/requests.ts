// Signed requests to one bucket, and what their answers mean.
import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import aws4 from "aws4";
import { XMLParser } from "fast-xml-parser";
import QuickLru from "quick-lru";
import { present } from "../../errors/assert.ts";
import { badConnection } from "../../errors/codes/connectors.ts";
import { type OpenConnection, serversOf } from "../connection.ts";
import { exchange, passing, urlAt } from "../http.ts";
import { Refusal, type Task } from "../retry.ts";

export interface Call {
  readonly method: string;
  readonly key: string;
  readonly query?: Parameters<typeof urlAt>[2];
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Buffer;
}

const parser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (name) => name === "Contents" || name === "CommonPrefixes",
});

const passingCodes = ["SlowDown", "RequestTimeout", "InternalError", "ServiceUnavailable", "OperationAborted"];

/** The service renews them five minutes before they end. */
const instance = new QuickLru<"credentials", Promise<aws4.Credentials>>({ maxSize: 1, maxAge: 120_000 });

async function askInstance(): Promise<aws4.Credentials> {
  const { fromContainerMetadata, fromInstanceMetadata, ENV_CMDS_FULL_URI, ENV_CMDS_RELATIVE_URI } = await import(
    "@smithy/credential-provider-imds"
  );
  const isContainer = process.env[ENV_CMDS_FULL_URI] ?? process.env[ENV_CMDS_RELATIVE_URI];
  return (isContainer ? fromContainerMetadata : fromInstanceMetadata)()().catch((error) => {
    instance.clear();
    throw new Refusal("no credentials", `the metadata service gave none: ${error.message}`);
  });
}

/** Undefined for a public bucket. */
async function credentialsOf({
  name,
  secrets,
  secret,
  instanceCredentials,
}: OpenConnection): Promise<aws4.Credentials | undefined> {
  if (instanceCredentials) {
    if (!instance.has("credentials")) instance.set("credentials", askInstance());
    return instance.get("credentials");
  }
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN: token } = secrets;
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, ...(token && { sessionToken: token }) };
  if (secret === undefined || (secrets.CA_CERT && !accessKeyId && !secretAccessKey)) return undefined;
  throw badConnection(name, "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in its secret");
}

function failureOf(response: IncomingMessage, body: string): Error {
  const { statusCode, statusMessage = "", headers } = response;
  const { Code: code = String(statusCode), Message: message = statusMessage } = parser.parse(body).Error ?? {};
  const region = statusCode !== 404 && headers["x-amz-bucket-region"];
  const refusal = new Refusal(code, region ? `${message}; the bucket's region is ${region}` : message);
  return passing(response, refusal.message) ?? (passingCodes.includes(code) ? new Error(refusal.message) : refusal);
}

/** One try. The caller reads the body of a success. */
export async function send(
  { method, key, query = {}, headers = {}, body }: Call,
  task: Task,
): Promise<IncomingMessage> {
  const { connection } = task;
  const url = urlAt(present(serversOf(connection)[0]), key, query);
  const request = {
    ...{
      service: "s3",
      region: connection.region ?? "us-east-1",
      method,
      host: url.host,
      path: url.pathname + url.search,
    },
    headers: {
      ...headers,
      ...(body && { "content-type": "application/octet-stream", "content-length": `${body.length}` }),
    },
    ...(body && { body }),
  };
  const credentials = await credentialsOf(connection);
  const signed = credentials ? aws4.sign(request, credentials) : request;
  const response = await exchange({ method, url, headers: signed.headers as never, body }, task);
  if (Number(response.statusCode) < 300) return response;
  throw failureOf(response, await text(response));
}

/** For an answer that is all in its head. */
export async function sendForHeaders(call: Call, task: Task): Promise<IncomingMessage["headers"]> {
  return (await send(call, task)).resume().headers;
}

/** An answer without that element is no answer: least of all an empty listing. An error may come with status 200. */
export async function sendForXml<Content>(call: Call, element: string, task: Task): Promise<Content> {
  const response = await send(call, task);
  const body = await text(response);
  if (body.includes("<Error>")) throw failureOf(response, body);
  const content = body.trimEnd().endsWith(`</${element}>`) && parser.parse(body)[element];
  if (typeof content !== "object") throw new Error(`its answer is not a whole ${element}`);
  return content;
}
