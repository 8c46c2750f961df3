// A mock of a name node and a data node, after Hadoop's "WebHDFS REST API". No package offers the real ones.
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { listening } from "./faulty.ts";

const pageSize = 7;
const json = { "content-type": "application/json" };

class RemoteException extends Error {
  constructor(
    readonly status: number,
    readonly exception: string,
    message: string,
  ) {
    super(message);
  }
}

export async function startWebHdfs(token: string | undefined) {
  const nodes = new Map([["/", { fileId: 1, modificationTime: 0 }]]);
  const hdfs = { nodes, endpoint: "", dataNode: undefined, put };
  let lastId = 1;

  function put(path: string, bytes?: Buffer) {
    const parent = posix.dirname(path);
    if (!nodes.has(parent)) put(parent);
    if (nodes.get(parent).bytes) throw new RemoteException(403, "ParentNotDirectoryException", parent);
    nodes.set(path, { fileId: ++lastId, modificationTime: Date.now(), bytes });
  }
  function existing(path: string) {
    if (!nodes.has(path)) throw new RemoteException(404, "FileNotFoundException", `File does not exist: ${path}`);
    return nodes.get(path);
  }
  function statusOf(path: string, pathSuffix = "") {
    const { bytes, ...rest } = existing(path);
    const usual = {
      owner: "hdfs",
      group: "hdfs",
      permission: "777",
      accessTime: 0,
      blockSize: 2 ** 27,
      replication: 1,
    };
    return { ...usual, ...rest, pathSuffix, length: bytes?.length ?? 0, type: bytes ? "FILE" : "DIRECTORY" };
  }
  const namesIn = (folder: string) =>
    [...nodes.keys()]
      .filter((path) => path !== "/" && posix.dirname(path) === folder)
      .map((path) => posix.basename(path));

  const operations = {
    "GET GETFILESTATUS": (path) => ({ FileStatus: statusOf(path) }),
    "GET LISTSTATUS": (path) => ({
      FileStatuses: {
        FileStatus: (existing(path).bytes ? [""] : namesIn(path)).map((name) => statusOf(posix.join(path, name), name)),
      },
    }),
    "GET GETFILEBLOCKLOCATIONS": () => ({ BlockLocations: { BlockLocation: [] } }),
    "PUT MKDIRS": (path) => ({ boolean: nodes.has(path) || !put(path) }),
    "GET LISTSTATUS_BATCH"(path, { startAfter = "" }) {
      const all = existing(path).bytes
        ? [""]
        : namesIn(path)
            .filter((name) => name > startAfter)
            .sort();
      const FileStatus = all.slice(0, pageSize).map((name) => statusOf(posix.join(path, name), name));
      const remainingEntries = all.length - FileStatus.length;
      return { DirectoryListing: { partialListing: { FileStatuses: { FileStatus } }, remainingEntries } };
    },
    "GET OPEN": (path, { offset = 0, length = Infinity }) => existing(path).bytes.subarray(+offset, +offset + +length),
    "PUT CREATE": (path, _, body) => put(path, body),
    "PUT RENAME"(path, { destination, renameoptions }) {
      const node = existing(path);
      if (nodes.has(destination) && renameoptions !== "OVERWRITE")
        throw new RemoteException(403, "FileAlreadyExistsException", destination);
      nodes.set(destination, node).delete(path);
    },
    "DELETE DELETE"(path) {
      if (namesIn(path).length > 0) throw new RemoteException(403, "PathIsNotEmptyDirectoryException", path);
      return { boolean: nodes.delete(path) };
    },
  };

  hdfs.endpoint = await listening(async (request, response) => {
    const url = new URL(request.url, hdfs.dataNode ?? `http://${request.headers.host}`);
    const query = Object.fromEntries(url.searchParams);
    const path = decodeURIComponent(url.pathname.slice("/webhdfs/v1".length)).replace(/(.)\/$/, "$1");
    try {
      if (query.delegation !== token) throw new RemoteException(403, "InvalidToken", `${query.delegation} is unknown`);
      const operation = operations[`${request.method} ${query.op}`];
      if (!operation) throw new RemoteException(400, "IllegalArgumentException", `no operation ${query.op}`);
      if (/OPEN|CREATE/.test(query.op) && !query.namenoderpcaddress)
        return response.writeHead(307, { location: `${url}&namenoderpcaddress=mock:8020` }).end();
      const answer = operation(path, query, await buffer(request));
      if (Buffer.isBuffer(answer)) return response.end(answer);
      response.writeHead(query.op === "CREATE" ? 201 : 200, json).end(JSON.stringify(answer));
    } catch ({ status = 500, exception = "IOException", message }) {
      const javaClassName = `java.io.${exception}`;
      response.writeHead(status, json).end(JSON.stringify({ RemoteException: { exception, javaClassName, message } }));
    }
  });
  return hdfs;
}
