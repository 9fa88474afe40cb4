require "json"

STORE = Redis::Store.new(host: "holdfast", sentinels: JSON.parse(ENV["SENTINELS"]),
                         password: ENV["REDIS_PASSWORD"])
