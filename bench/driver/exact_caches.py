"""LRU and LFU by the book, to compare a server's with. No I/O."""

from collections import OrderedDict, defaultdict


class Lru:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._keys: OrderedDict[int, None] = OrderedDict()  # The least recently used first.

    def get(self, key: int) -> bool:
        if is_hit := key in self._keys:
            self._keys.move_to_end(key)
        return is_hit

    def add(self, key: int) -> None:
        if len(self._keys) == self._capacity:
            self._keys.popitem(last=False)
        self._keys[key] = None


class Lfu:
    """Counts a key's uses since it was added. Among equals, the least recently used goes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._uses: dict[int, int] = {}
        self._by_uses: defaultdict[int, OrderedDict[int, None]] = defaultdict(OrderedDict)
        self._fewest = 1

    def get(self, key: int) -> bool:
        if not (uses := self._uses.get(key)):
            return False
        del self._by_uses[uses][key]
        if not self._by_uses[uses]:
            del self._by_uses[uses]
            self._fewest += self._fewest == uses
        self._file(key, uses + 1)
        return True

    def add(self, key: int) -> None:
        if len(self._uses) == self._capacity:
            del self._uses[self._by_uses[self._fewest].popitem(last=False)[0]]
        self._fewest = 1
        self._file(key, 1)

    def _file(self, key: int, uses: int) -> None:
        self._uses[key] = uses
        self._by_uses[uses][key] = None
