// Each page admits 100 requests an hour, and answers "admitted" or "refused".
import express from "express";
import { rateLimit } from "express-rate-limit";
import { RedisStore } from "rate-limit-redis";
import { RateLimiterRedis } from "rate-limiter-flexible";

import { client } from "./ioredis.js";

const app = express();

const middleware = rateLimit({
  store: new RedisStore({ sendCommand: (...words) => client.call(...words) }),
  limit: 100,
  windowMs: 3600_000,
  handler: (request, response) => response.send("refused"),
});
app.post("/rate-limit-redis", middleware, (request, response) => response.send("admitted"));

const limiter = new RateLimiterRedis({ storeClient: client, points: 100, duration: 3600 });
app.post("/rate-limiter-flexible", (request, response, next) => {
  limiter.consume(request.ip).then(
    () => response.send("admitted"),
    (reason) => (reason instanceof Error ? next(reason) : response.send("refused")),
  );
});

app.listen(process.env.PORT, "127.0.0.1");
