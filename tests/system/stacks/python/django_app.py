"""An ordinary Django app with its sessions in Redis. harness/stacks.py describes its pages.

usage: django_app.py SETUP, where SETUP.py has the settings of the cache and the sessions.
"""

import importlib
import os
import socket
import sys

from django.conf import settings
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from django_redis import get_redis_connection


def login(request, user):
    request.session.cycle_key()
    request.session.update({"user": user, "cart": "empty"})
    return HttpResponse("welcome")


def change_cart(request, cart):
    if "user" not in request.session:
        return HttpResponse("nobody")
    request.session["cart"] = cart
    return HttpResponse("saved")


def pay(request, port):
    if "user" not in request.session:
        return HttpResponse("nobody")
    with socket.create_connection(("127.0.0.1", port)) as bank:
        bank.recv(1)
    request.session["cart"] = "paid"
    return HttpResponse("saved")


def logout(request):
    request.session.flush()
    return HttpResponse("goodbye")


def whoami(request):
    session = request.session
    return HttpResponse(f"{session['user']}:{session['cart']}" if "user" in session else "nobody")


def store(request):
    return HttpResponse(get_redis_connection().info("server")["tcp_port"])


urlpatterns = [path("login/<user>", login), path("cart/<cart>", change_cart),
               path("pay/<int:port>", pay), path("logout", logout), path("whoami", whoami),
               path("store", store)]

settings.configure(
    ROOT_URLCONF=__name__, SECRET_KEY="the same on every app server", ALLOWED_HOSTS=["127.0.0.1"],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware"], USE_I18N=False,
    LOGGING_CONFIG=None,
    **{name: value for name, value in vars(importlib.import_module(sys.argv[1])).items()
       if name.isupper()})
run("127.0.0.1", int(os.environ["PORT"]), get_wsgi_application(), threading=True)
