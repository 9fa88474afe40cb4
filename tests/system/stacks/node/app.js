// An ordinary Express app with its sessions in Redis. harness/stacks.py describes its pages.
// usage: node app.js SETUP, where SETUP.js gives the client and the store.
import { connect } from "node:net";
import express from "express";
import session from "express-session";

const { client, store } = await import(`./${process.argv[2]}.js`);

const app = express();
app.use(
  session({
    store,
    secret: "the same on every app server",
    resave: false,
    saveUninitialized: false,
    cookie: { maxAge: 30 * 60 * 1000 },
  }),
);

app.post("/login/:user", (request, response, next) => {
  request.session.regenerate((error) => {
    if (error) return next(error);
    Object.assign(request.session, { user: request.params.user, cart: "empty" });
    request.session.save((error) => (error ? next(error) : response.send("welcome")));
  });
});

app.post("/cart/:cart", (request, response, next) => {
  if (!request.session.user) return response.send("nobody");
  request.session.cart = request.params.cart;
  request.session.save((error) => (error ? next(error) : response.send("saved")));
});

app.post("/pay/:port", (request, response, next) => {
  connect(request.params.port, "127.0.0.1").resume().on("close", () => {
    request.session.cart = "paid";
    request.session.save((error) => (error ? next(error) : response.send("saved")));
  });
});

app.post("/logout", (request, response, next) => {
  request.session.destroy((error) => (error ? next(error) : response.send("goodbye")));
});

app.get("/whoami", ({ session: { user, cart } }, response) => {
  response.send(user ? `${user}:${cart}` : "nobody");
});

app.get("/store", async (request, response) => {
  response.send((await client.info("server")).match(/tcp_port:(\d+)/)[1]);
});

app.listen(process.env.PORT, "127.0.0.1");
