"""The example shop's checkout and workers, its rate limits and its cache."""

import collections
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness import running_group, wait_until
from harness.sessions import App, pairs
from harness.shop import PASSWORD, WORKERS, Shop, Shopper

QUEUE = "shop:orders"
PRODUCTS = ("anchor", "ring", "compass", "lantern", "rope", "bell", "wheel", "mug")


@pytest.fixture(scope="module")
def shared_shop(tmp_path_factory):
    with running_group(tmp_path_factory.mktemp("shop"), 1) as group, Shop(group) as shop:
        yield shop


@pytest.fixture
def store(shared_shop):
    return App(shared_shop.group["a"])


@pytest.fixture
def shop(shared_shop, store):
    """With no workers, and an empty queue."""
    store("QUEUE.DELETE", QUEUE)
    yield shared_shop
    if shared_shop["worker-1"].process is not None:
        shared_shop["worker-1"].kill()


def queued(store, name=QUEUE):
    return [body for _, body, _ in store("QUEUE.PEEK", name, "COUNT", 100)]


def test_a_checkout_queues_one_order_however_often_it_is_posted(shop, store):
    shopper = shop.shopper("ishmael")
    for product in ("rope", "mug", "rope"):
        shopper.add(product)
    outdated = shopper.get().form("/checkout")
    shopper.add("bell")
    assert shopper.post(outdated).status == 409

    form = shopper.get().form("/checkout")
    with ThreadPoolExecutor(6) as pool:
        assert {reply.status for reply in pool.map(shopper.post, [form] * 6)} == {303}
    page = shopper.get()
    assert (page.cart, page["order"]) == ({}, "queued")
    (order,) = map(json.loads, queued(store))
    assert (order["user"], order["items"]) == ("ishmael", {"rope": 2, "mug": 1, "bell": 1})

    shop.start_worker("worker-1")
    wait_until(lambda: shopper.get()["order"] == "shipped", "the worker has shipped it")


def test_a_full_queue_leaves_the_cart_as_it_was(shop, store):
    store("QUEUE.CONFIG", QUEUE, "MAXLENGTH", 1)
    shopper = shop.shopper("ahab")
    assert shopper.check_out("wheel").status == 303
    assert shopper.check_out("anchor").status == 503
    assert (shopper.get().cart, len(queued(store))) == ({"anchor": 1}, 1)


def test_what_is_no_order_becomes_a_dead_letter(shop, store):
    store("QUEUE.PUT", QUEUE, "a sea shanty")
    shop.start_worker("worker-1")
    wait_until(lambda: queued(store, f"{QUEUE}:dead") == ["a sea shanty"], "it is set aside")


def test_guesses_and_orders_past_their_limits_get_429_from_every_app_server(shop, store):
    shopper, guesser = shop.shopper("stubb"), shop.shopper()
    assert {guesser.log_in("stubb", "a wild guess").status for _ in range(9)} == {403}
    for app in ("app-1", "app-2", "app-3"):
        reply = Shopper(shop[app].address).log_in("stubb", PASSWORD)
        assert reply.status == 429 and 1 <= int(reply.headers["Retry-After"]) <= 60
    assert guesser.log_in("flask").status == 303

    assert {shopper.check_out("mug").status for _ in range(20)} == {303}
    reply = shopper.check_out("mug")
    assert reply.status == 429 and 3000 < int(reply.headers["Retry-After"]) <= 3600
    assert (shopper.get().cart, len(queued(store))) == ({"mug": 1}, 20)


def test_an_address_past_its_limit_gets_no_new_session_and_keeps_those_it_has(shop, store):
    shopper = shop.shopper("pip")
    limit = ("shop:sessions-from:127.0.0.1", "10/s", "SMOOTH", "BURST", 10_000)
    assert store("LIMIT.TAKE", *limit, "COST", 9000)[0] == 1
    reply = shop.shopper().get()
    assert (reply.status, reply.headers["Set-Cookie"]) == (429, None)
    assert shopper.get()["user"] == "pip"
    store("LIMIT.RESET", *limit)


def test_the_best_seller_is_computed_and_cached_in_a_space(shop, store):
    (space,) = map(pairs, store("SPACE.LIST"))
    assert (space["prefix"], space["evict"]) == ("shop:cache:", "lru")
    shopper = shop.shopper()
    store("SET", "shop:sold:lantern", 1000)
    store("DEL", "shop:cache:best-seller")
    assert shopper.get()["best"] == "Storm lantern"

    assert store("GET", "shop:cache:best-seller") == "lantern"
    store("SET", "shop:cache:best-seller", "wheel", "EX", 3600)
    assert {shopper.get()["best"] for _ in range(3)} == {"Oak wheel"}


def test_an_app_server_that_starts_leaves_the_operators_policy(shop, store):
    store("SPACE.SET", "shop:cache:", "MAX-DATA", "1GB")
    shop.start_app("app-4")
    (space,) = map(pairs, store("SPACE.LIST"))
    assert space["max_data"] == 10**9


def test_every_order_is_processed_while_workers_and_primaries_are_killed(make_group):
    group = make_group(request_timeout="20s")
    App(group.primary())("QUEUE.CONFIG", QUEUE, "LEASE", 1000, "MAXATTEMPTS", 100)
    seed = random.randrange(2**32)
    print("seed", seed)
    chance = random.Random(seed)
    victims = [*chance.choices(WORKERS, k=10), *["primary"] * 3]
    chance.shuffle(victims)
    placed = collections.defaultdict(list)

    def patiently(request, *arguments):
        return wait_until(lambda: (page := request(*arguments)).status != 503 and page,
                          "the shop answers")

    def buy(shopper, products):
        for action, having in [*(("/cart/add", {"product": each}) for each in products),
                               ("/checkout", {})]:
            form = patiently(shopper.get).form(action, **having)
            assert patiently(shopper.post, form).status == 303
        assert patiently(shopper.get).cart == {}

    def place_orders():
        for name in shoppers:
            placed[name].append(sorted(chance.choices(PRODUCTS, k=2)))
        return [pool.submit(buy, shopper, placed[name][-1]) for name, shopper in shoppers.items()]

    def kill(victim):
        if victim == "primary":
            group.primary().kill()
            group.start()
        else:
            shop[victim].kill()
            shop.start_worker(victim)

    def stats():
        return pairs(App(group.primary())("QUEUE.STATS", QUEUE))

    def has_a_lease_or_no_work():
        totals = stats()
        return totals["leased"] or not totals["ready"]

    def kill_a_lone_worker():
        shop.start_worker(WORKERS[0])
        wait_until(has_a_lease_or_no_work, "it has taken an order")
        shop[WORKERS[0]].kill()
        return has_a_lease_or_no_work()

    with Shop(group) as shop, ThreadPoolExecutor(8) as pool:
        shoppers = {f"buyer-{number}": shop.shopper(f"buyer-{number}") for number in range(8)}
        # On a busy machine workers keep up, and the kills at random may all find them idle.
        for run in place_orders():
            run.result()
        wait_until(kill_a_lone_worker, "a worker has died with an order")
        for name in WORKERS:
            shop.start_worker(name)
        for victim in victims:
            runs = place_orders()
            if victim != "primary":  # A worker has the orders to lose; a primary, checkouts too.
                wait(runs)
            time.sleep(chance.uniform(0, 0.05))  # It picks a moment, and waits for nothing.
            kill(victim)
            for run in runs:
                run.result()
        count = sum(map(len, placed.values()))
        wait_until(lambda: stats()["acked"] >= count, "every order has been processed")

    totals = stats()
    assert (totals["put"], totals["acked"], totals["dead"]) == (count, count, 0)
    assert totals["redelivered"] > 0
    store = App(group.primary())
    shipped = collections.defaultdict(list)
    for order in map(json.loads, store("MGET", *store("KEYS", "shop:shipped:*"))):
        shipped[order["user"]].append(sorted(collections.Counter(order["items"]).elements()))
    assert all(sorted(shipped[name]) == sorted(orders) for name, orders in placed.items())
    sold = collections.Counter(each for orders in placed.values() for order in orders
                               for each in order)
    assert {each: int(store("GET", f"shop:sold:{each}")) for each in sold} == sold
