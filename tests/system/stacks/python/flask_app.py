"""An ordinary Flask app with its sessions in Redis. harness/stacks.py describes its pages.

usage: flask_app.py SETUP, where SETUP.py has the settings of the sessions.
"""

import logging
import os
import socket
import sys
import uuid

from flask import Flask, session
from flask_session import Session

app = Flask(__name__)
app.config.from_object(sys.argv[1])
Session(app)


@app.post("/login/<user>")
def login(user):
    session.update(user=user, cart="empty")
    return "welcome"


@app.post("/login-with-new-id/<user>")
def login_with_new_id(user):
    session.sid = str(uuid.uuid4())
    return login(user)


@app.post("/cart/<cart>")
def change_cart(cart):
    if "user" not in session:
        return "nobody"
    session["cart"] = cart
    return "saved"


@app.post("/pay/<int:port>")
def pay(port):
    with socket.create_connection(("127.0.0.1", port)) as bank:
        bank.recv(1)
    session["cart"] = "paid"
    return "saved"


@app.post("/logout")
def logout():
    session.clear()
    return "goodbye"


@app.get("/whoami")
def whoami():
    return f"{session['user']}:{session['cart']}" if "user" in session else "nobody"


@app.get("/store")
def store():
    return str(app.config["SESSION_REDIS"].info("server")["tcp_port"])


logging.getLogger("werkzeug").setLevel(logging.ERROR)
app.run("127.0.0.1", int(os.environ["PORT"]))
