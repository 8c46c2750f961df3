import { Redis } from "ioredis";
import { brokerTls } from "../http/tls.ts";
import type { SoftState } from "./soft-state.ts";

const takeLease = `
  if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return 1`;

/** `store` keeps clusters that share a server apart. */
export function redisSoftState(url: string, store: string): SoftState {
  const redis = new Redis(url, {
    commandTimeout: 1000,
    maxRetriesPerRequest: 1,
    retryStrategy: () => 200,
    ...(url.startsWith("rediss:") && { tls: brokerTls }),
  });
  // Each command reports its own failure.
  redis.on("error", () => undefined);
  const [values, lease] = [`orrery:${store}:values`, `orrery:${store}:lease`];
  return {
    put: async (key, value) => void (await redis.hset(values, key, value)),
    remove: async (key) => void (await redis.hdel(values, key)),
    all: () => redis.hgetall(values),
    lead: async (holder, forMs) => (await redis.eval(takeLease, 1, lease, holder, forMs)) === 1,
    close: () => redis.disconnect(),
  };
}
