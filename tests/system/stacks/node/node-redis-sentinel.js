import { RedisStore } from "connect-redis";
import { createSentinel } from "redis";

const client = createSentinel({
  name: "holdfast",
  sentinelRootNodes: JSON.parse(process.env.SENTINELS),
  nodeClientOptions: {
    password: process.env.REDIS_PASSWORD,
    // By default it dials a dead primary for ever, and never asks for the new one.
    socket: { reconnectStrategy: (retries) => retries < 3 && 100 },
  },
  RESP: 3,
});
client.on("error", (error) => console.error(`redis: ${error}`));
await client.connect();
const store = new RedisStore({ client });

export { client, store };
