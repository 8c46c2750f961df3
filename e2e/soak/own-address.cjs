// Loaded into each service, so that its connections come from an address of its own, which a routing rule can name.
const { Socket } = require("node:net");
const { crc32 } = require("node:zlib");

function addressOf(name) {
  const hash = crc32(name);
  return `127.1.${hash & 255}.${1 + ((hash >>> 8) % 250)}`;
}

if (process.argv[1]?.endsWith("service.js")) {
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (first, ...rest) {
    const [options, listener] = Array.isArray(first) ? first : [first, ...rest];
    // A copy, since an HTTP agent finds its kept connections by the original.
    return connect.call(this, { ...options, localAddress: addressOf(process.argv[3]) }, listener);
  };
}

module.exports = { addressOf };
