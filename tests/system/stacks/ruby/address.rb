STORE = Redis::Store.new(url: ENV["REDIS_URL"])
