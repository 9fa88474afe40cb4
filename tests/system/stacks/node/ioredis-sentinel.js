import { RedisStore } from "connect-redis-8";
import { Redis } from "ioredis";

const client = new Redis({
  name: "holdfast",
  sentinels: JSON.parse(process.env.SENTINELS),
  password: process.env.REDIS_PASSWORD,
});
client.on("error", (error) => console.error(`redis: ${error}`));
const store = new RedisStore({ client });

export { client, store };
