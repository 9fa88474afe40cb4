import { RedisStore } from "connect-redis";
import { createClient } from "redis";

const client = createClient({ url: process.env.REDIS_URL });
client.on("error", (error) => console.error(`redis: ${error}`));
await client.connect();
const store = new RedisStore({ client });

export { client, store };
