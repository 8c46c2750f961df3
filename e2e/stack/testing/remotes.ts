// An empty bucket or HDFS for each test: how to connect to it, and a way to it that bypasses Orrery.
import { randomUUID } from "node:crypto";
import { XMLParser } from "fast-xml-parser";
import { beforeAll, expect } from "vitest";
import { askS3, startCeph } from "./ceph.ts";
import { faultyProxy } from "./faulty.ts";
import { startWebHdfs } from "./webhdfs.ts";

/** It is filled in before the first test, and lists seven keys at a time. */
export function sharedCeph() {
  const ceph = {};
  beforeAll(async () => Object.assign(ceph, await startCeph({ rgw_max_listing_results: 7 })).stop);
  return ceph;
}

export async function newBucket(ceph) {
  const bucket = `b-${randomUUID()}`;
  const ask = async (method: string, rest: string, body?) => {
    const response = await askS3(ceph, method, `/${bucket}${rest}`, body);
    expect(response.ok, `${method} ${rest}`).toBe(true);
    return Buffer.from(await response.arrayBuffer());
  };
  const at = (key: string) => `/${key.split("/").map(encodeURIComponent).join("/")}`;
  const parser = new XMLParser({
    parseTagValue: false,
    trimValues: false,
    isArray: (name) => /^(Contents|Upload)$/.test(name),
  });
  await ask("PUT", "");
  const proxy = await faultyProxy(ceph.endpoint);
  return {
    proxy,
    url: `s3://${bucket}`,
    flags: ["--endpoint", proxy.endpoint],
    secrets: { AWS_ACCESS_KEY_ID: ceph.accessKeyId, AWS_SECRET_ACCESS_KEY: ceph.secretAccessKey },
    put: (key: string, bytes) => ask("PUT", at(key), bytes),
    get: (key: string) => ask("GET", at(key)),
    async keys(marker = "") {
      const page = parser.parse(await ask("GET", `?marker=${encodeURIComponent(marker)}`)).ListBucketResult;
      const keys = (page.Contents ?? []).map(({ Key }) => Key);
      return page.IsTruncated === "true" ? [...keys, ...(await this.keys(keys.at(-1)))] : keys;
    },
    /** What was uploaded and neither shown nor given up. */
    staged: async () => parser.parse(await ask("GET", "?uploads=")).ListMultipartUploadsResult.Upload ?? [],
    isStaging: ({ url }) => url.includes("partNumber="),
    isPublishing: ({ method, url }) => method === "POST" && url.includes("uploadId="),
    isReading: ({ headers }) => headers.range !== undefined,
  };
}

export async function newHdfs() {
  const token = `token/${randomUUID()}`;
  const hdfs = await startWebHdfs(token);
  const proxy = await faultyProxy(hdfs.endpoint);
  const files = (areStaged: boolean) =>
    [...hdfs.nodes].flatMap(([path, { bytes }]) =>
      bytes && path.includes("/.orrery") === areStaged ? path.slice(1) : [],
    );
  return {
    hdfs,
    proxy,
    url: "hdfs://namenode:8020",
    flags: ["--endpoint", proxy.endpoint],
    secrets: { HADOOP_DELEGATION_TOKEN: token },
    put: async (key: string, bytes) => hdfs.put(`/${key}`, Buffer.from(bytes)),
    get: async (key: string) => hdfs.nodes.get(`/${key}`).bytes,
    keys: async () => files(false).sort(),
    staged: async () => files(true),
    isStaging: ({ url }) => url.includes("op=CREATE"),
    isPublishing: ({ url }) => url.includes("op=RENAME"),
    isReading: ({ url }) => url.includes("op=OPEN"),
  };
}

export const remotesOf = (ceph) => [
  ["S3", () => newBucket(ceph)],
  ["HDFS", newHdfs],
];
