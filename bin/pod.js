// Each running kernel query holds one of libuv's threads, as does each sync of a file.
process.env.UV_THREADPOOL_SIZE ??= "16";
// Only those that call the API server load its client.
require(/^(scheduler$|task:)/.test(process.argv[2]) ? "../dist/pod-kubernetes.cjs" : "../dist/pod.cjs");
