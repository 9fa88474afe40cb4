// connect-redis 8 is the last that takes an ioredis client.
import { RedisStore } from "connect-redis-8";
import { Redis } from "ioredis";

const client = new Redis(process.env.REDIS_URL);
client.on("error", (error) => console.error(`redis: ${error}`));
const store = new RedisStore({ client });

export { client, store };
