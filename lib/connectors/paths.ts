// `s3://bucket/a` is held as the path `/s3:/bucket/a`, so that all which works on paths works on it too.
import { notSupported } from "../errors/codes/compile.ts";
import { badPath } from "../errors/codes/store.ts";
import { normalizePath } from "../volume/path.ts";

const schemes: Readonly<Record<string, string>> = { s3: "s3", s3a: "s3", s3n: "s3", hdfs: "hdfs", webhdfs: "hdfs" };

export function isRemote(path: string): boolean {
  return /^\/(?:s3|hdfs|postgres):(?:\/|$)/.test(path);
}

/** A user's path or URL. */
export function pathOf(written: string): string {
  const [whole, scheme = "", authority = ""] = /^([a-z][a-z\d+.-]+):\/\/([^/]*)/i.exec(written) ?? [];
  if (!whole) return normalizePath(written);
  if (!Object.hasOwn(schemes, scheme.toLowerCase()))
    throw notSupported(`a path that starts with ${scheme}://`).hinting("use s3://, hdfs:// or a path from the root");
  if (authority.includes("@")) throw badPath(`${scheme}://...`, "holds a credential").hinting("use a connection");
  if (/^\.{0,2}$/.test(authority)) throw badPath(written, "names no bucket or name node");
  return `/${schemes[scheme.toLowerCase()]}:/${authority}${normalizePath(written.slice(whole.length))}`.replace(
    /\/$/,
    "",
  );
}

/** As users write it. */
export function shownPath(path: string): string {
  return isRemote(path) ? path.slice(1).replace(/:\/?/, "://") : path;
}

/** What follows the bucket or name node, without a leading slash. */
export function keyOf(path: string): string {
  return path.split("/").slice(3).join("/");
}
