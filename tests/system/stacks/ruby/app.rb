# An ordinary Rack app with its sessions in Redis. harness/stacks.py describes its pages.
# usage: ruby app.rb SETUP, where SETUP.rb gives STORE.
require "rack"
require "rack/session/redis"
require "socket"
require "webrick"
require_relative ARGV[0]

def page(request, session)
  case request.path.split("/").drop(1)
  in ["login", user]
    request.session_options[:renew] = true
    session.update("user" => user, "cart" => "empty")
    "welcome"
  in ["cart", cart]
    return "nobody" unless session["user"]

    session["cart"] = cart
    "saved"
  in ["pay", port]
    return "nobody" unless session["user"]

    TCPSocket.open("127.0.0.1", port, &:read)
    session["cart"] = "paid"
    "saved"
  in ["logout"]
    session.destroy
    "goodbye"
  in ["whoami"]
    session["user"] ? "#{session["user"]}:#{session["cart"]}" : "nobody"
  in ["store"]
    STORE.info("server")["tcp_port"]
  end
end

app = Rack::Builder.new do
  use Rack::Session::Redis, redis_store: STORE, expire_after: 1800
  run lambda { |env|
    request = Rack::Request.new(env)
    [200, {}, [page(request, request.session)]]
  }
end

Rack::Handler::WEBrick.run(app.to_app, Host: "127.0.0.1", Port: ENV["PORT"], AccessLog: [])
