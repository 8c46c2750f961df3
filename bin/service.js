// Each running kernel query holds one of libuv's threads, as does each sync of a file.
process.env.UV_THREADPOOL_SIZE ??= "16";
require("../dist/services.cjs");
