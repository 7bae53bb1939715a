/**
 * The value at `key`, which is made if it is not there yet.
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => NoInfer<Value>} make
 */
export function entry(map, key, make) {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/**
 * @template Key
 * @param {Map<Key, number>} totals
 * @param {Key} key
 * @param {number} amount
 */
export function addTo(totals, key, amount) {
  totals.set(key, (totals.get(key) ?? 0) + amount);
}

/**
 * @template Item
 * @param {Iterable<Item>} items
 * @param {(item: Item) => number | null} value
 */
export function sum(items, value) {
  let total = 0;
  for (const item of items) total += value(item) ?? 0;
  return total;
}

/**
 * The highest value, or 0.
 * @template Item
 * @param {Iterable<Item>} items
 * @param {(item: Item) => number | null} value
 */
export function highest(items, value) {
  let most = 0;
  for (const item of items) most = Math.max(most, value(item) ?? 0);
  return most;
}

/**
 * The items with a value above zero, the largest first.
 * @template Item
 * @param {Iterable<Item>} items
 * @param {(item: Item) => number | null} value
 */
export function ranked(items, value) {
  const valued = Array.from(items, (item) => ({ item, amount: value(item) ?? 0 })).filter(({ amount }) => amount > 0);
  return valued.sort((a, b) => b.amount - a.amount).map(({ item }) => item);
}

/**
 * The first index from `low` on whose value is above `limit`, or `high`.
 * @param {ArrayLike<number>} ascending
 * @param {number} limit
 */
export function firstAbove(ascending, limit, low = 0, high = ascending.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ascending[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @template Value
 * @param {() => Value} make
 */
export function once(make) {
  /** @type {{ value: Value } | undefined} */
  let made;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
