import { RedisStore } from "connect-redis";
import { createSentinel } from "redis";

const client = createSentinel({
  name: "holdfast",
  sentinelRootNodes: JSON.parse(process.env.SENTINELS),
  nodeClientOptions: { password: process.env.REDIS_PASSWORD },
  RESP: 3,
});
client.on("error", (error) => console.error(`redis: ${error}`));
await client.connect();
const store = new RedisStore({ client });

export { client, store };
