"""Small, everyday functions, to be mutated so that the verifier's catch rate can be measured.

Each has one top-level loop, or is one comprehension. The program's own inputs are bland on purpose: they mostly miss
the edge cases, which the verifier has to find for itself.
"""

from collections import deque, namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd

Span = namedtuple("Span", "start end")
Trade = namedtuple("Trade", "symbol side quantity")

STOP_WORDS = {"a", "and", "of", "the"}


class Account:
    def __init__(self, balance, frozen=False):
        self.balance = balance
        self.frozen = frozen


@dataclass
class Item:
    name: str
    stock: int
    minimum: int


@dataclass
class Task:
    name: str
    priority: int
    done: bool


class Particle:
    __slots__ = ("position", "speed")

    def __init__(self, position, speed):
        self.position = position
        self.speed = speed


class Node:
    def __init__(self, key, left=None, right=None):
        self.key = key
        self.left = left
        self.right = right


def is_leap(year):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def domain_of(address):
    return address.rpartition("@")[2]


def balanced_tree(keys):
    if not keys:
        return None
    middle = len(keys) // 2
    return Node(keys[middle], balanced_tree(keys[:middle]), balanced_tree(keys[middle + 1 :]))


# Lists of integers


def subject_longest_rise(values):
    best = min(len(values), 1)
    run = 1
    for i in range(1, len(values)):
        if values[i] > values[i - 1]:
            run += 1
            best = max(best, run)
        else:
            run = 1
    return best


def subject_insertion_point(ordered, target):
    low = 0
    high = len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low


def subject_count_failures(statuses):
    client = 0
    server = 0
    for status in statuses:
        if status == 404:
            continue
        if status >= 500:
            server += 1
        elif status >= 400:
            client += 1
    return client, server


def subject_days_in_years(years):
    return [366 if is_leap(year) else 365 for year in years if year > 0]


def subject_fill_truck(weights, capacity):
    load = 0
    taken = []
    for weight in weights:
        if weight <= 0:
            continue
        if load + weight > capacity:
            break
        load += weight
        taken.append(weight)
    return taken, load


# Lists of floats


def subject_moving_average(samples, width):
    averages = []
    for i in range(len(samples) - width + 1):
        averages.append(sum(samples[i : i + width]) / width)
    return averages


def subject_clip_in_place(samples, limit):
    clipped = 0
    for i, sample in enumerate(samples):
        if abs(sample) > limit:
            samples[i] = limit if sample > 0 else -limit
            clipped += 1
    return clipped


def subject_worst_drawdown(prices):
    peak = 0.0
    worst = 0.0
    for price in prices:
        peak = max(peak, price)
        if peak > 0:
            worst = max(worst, (peak - price) / peak)
    return worst


def subject_peaks(signal):
    return [i for i in range(1, len(signal) - 1) if signal[i] > signal[i - 1] and signal[i] >= signal[i + 1]]


# Strings


def subject_run_lengths(text):
    runs = []
    for letter in text:
        if runs and runs[-1][0] == letter:
            runs[-1][1] += 1
        else:
            runs.append([letter, 1])
    return runs


def subject_brackets_balance(text):
    depth = 0
    for letter in text:
        if letter == "(":
            depth += 1
        elif letter == ")":
            depth -= 1
            if depth < 0:
                break
    return depth == 0


def subject_slug(title):
    letters = []
    for letter in title.strip():
        if letter.isalnum():
            letters.append(letter.lower())
        elif letters and letters[-1] != "-":
            letters.append("-")
    return "".join(letters)


def subject_word_counts(text):
    counts = {}
    for token in text.split():
        word = token.strip(".,!?").lower()
        if not word or word in STOP_WORDS:
            continue
        counts[word] = counts.get(word, 0) + 1
    return counts


# Lists of strings


def subject_parse_settings(lines):
    settings = {}
    for raw in lines:
        line = raw.strip()
        if line.startswith("#") or "=" not in line:
            continue
        key, value = line.split("=", 1)
        settings[key.strip().lower()] = value.strip()
    return settings


def subject_unique_names(names):
    seen = set()
    unique = []
    for name in names:
        key = name.strip().lower()
        if key and key not in seen:
            seen.add(key)
            unique.append(name)
    return unique


def subject_wrap(words, width):
    lines = []
    for word in words:
        if lines and len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines


def subject_shorten(labels):
    return [label if len(label) <= 12 else label[:9] + "..." for label in labels if label.strip()]


def subject_count_domains(addresses):
    counts = {}
    for address in addresses:
        if "@" in address:
            domain = domain_of(address).lower()
            counts[domain] = counts.get(domain, 0) + 1
    return counts


# Dictionaries


def subject_apply_deliveries(stock, changes):
    for name, change in changes.items():
        level = stock.get(name, 0) + change
        if level > 0:
            stock[name] = level
        else:
            stock.pop(name, None)


def subject_winner(votes):
    leader = None
    most = 0
    for name, count in votes.items():
        if count > most:
            leader = name
            most = count
    return leader, most


def subject_changed_settings(old, new):
    return {key: value for key, value in new.items() if key not in old or old[key] != value}


def subject_basket_total(basket, prices):
    total = 0
    for name, quantity in basket.items():
        cost = prices.get(name, 0) * quantity
        if quantity >= 10:
            cost -= cost // 10
        total += cost
    return total


def subject_grade_bands(scores):
    bands = {}
    for name, score in scores.items():
        if score is None:
            continue
        band = min(score // 10, 9)
        bands.setdefault(band, []).append(name)
    return bands


# Sets


def subject_longest_streak(days):
    longest = 0
    for day in days:
        if day - 1 in days:
            continue
        end = day
        while end + 1 in days:
            end += 1
        longest = max(longest, end - day + 1)
    return longest


def subject_allowed_tags(tags, banned):
    return {tag.lower() for tag in tags if tag.lower() not in banned and len(tag) > 2}


def subject_first_free_port(used, first, last):
    port = first
    while port <= last and port in used:
        port += 1
    return port if port <= last else None


def subject_expire_ids(active, pinned, cutoff):
    removed = 0
    for number in sorted(active):
        if number >= cutoff:
            break
        if number not in pinned:
            active.remove(number)
            removed += 1
    return removed


# Tuples and named tuples


def subject_merge_spans(spans):
    merged = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def subject_positions(trades):
    held = {}
    for trade in trades:
        if trade.side.lower() == "buy":
            held[trade.symbol] = held.get(trade.symbol, 0) + trade.quantity
        else:
            held[trade.symbol] = held.get(trade.symbol, 0) - trade.quantity
    return held


def subject_nearest_stop(stops, here):
    nearest = None
    shortest = None
    for stop in stops:
        distance = abs(stop[0] - here[0]) + abs(stop[1] - here[1])
        if shortest is None or distance < shortest:
            nearest = stop
            shortest = distance
    return nearest, shortest


def subject_visible_points(points, width, height):
    return [(x, height - 1 - y) for x, y in points if 0 <= x < width and 0 <= y < height]


# Objects


def subject_charge_fees(accounts, fee):
    collected = 0
    for account in accounts:
        if account.frozen or account.balance >= 1000:
            continue
        charge = min(fee, max(account.balance, 0))
        account.balance -= charge
        collected += charge
    return collected


def subject_reorders(items):
    return [(item.name, 2 * item.minimum - item.stock) for item in items if item.stock < item.minimum]


def subject_next_task(tasks):
    chosen = None
    for task in tasks:
        if task.done:
            continue
        if chosen is None or task.priority > chosen.priority:
            chosen = task
    return chosen


def subject_move_particles(particles, step, wall):
    for particle in particles:
        particle.position += particle.speed * step
        if particle.position < 0 or particle.position > wall:
            particle.speed = -particle.speed


# Nested data


def subject_revenue_by_customer(orders):
    revenue = {}
    for order in orders:
        if order["status"] == "cancelled":
            continue
        amount = order["price"] * order["quantity"] - order.get("discount", 0)
        revenue[order["customer"]] = revenue.get(order["customer"], 0) + max(amount, 0)
    return revenue


def subject_spreads(readings):
    return {sensor: max(values) - min(values) for sensor, values in readings.items() if len(values) >= 2}


def subject_cheapest_paths(grid):
    for row in range(1, len(grid)):
        for column in range(len(grid[row])):
            best = grid[row - 1][column]
            if column > 0:
                best = min(best, grid[row][column - 1])
            grid[row][column] += best
    return grid


def subject_hops(graph, start, limit):
    hops = {start: 0}
    queue = deque([start])
    while queue:
        node = queue.popleft()
        if hops[node] >= limit:
            continue
        for neighbour in graph.get(node, []):
            if neighbour not in hops:
                hops[neighbour] = hops[node] + 1
                queue.append(neighbour)
    return hops


def subject_keys_in_range(root, low, high):
    total = 0
    stack = [root]
    while stack:
        node = stack.pop()
        if node is None:
            continue
        if low <= node.key <= high:
            total += node.key
        stack.append(node.left)
        stack.append(node.right)
    return total


# NumPy arrays


def subject_leaky_activation(values):
    result = np.empty_like(values)
    for i in range(len(values)):
        if values[i] < 0:
            result[i] = values[i] * 0.25
        else:
            result[i] = min(values[i], 6.0)
    return result


def subject_histogram(values, width, bins):
    counts = np.zeros(bins, dtype=np.int64)
    for value in values:
        if value >= 0:
            counts[min(value // width, bins - 1)] += 1
    return counts


def subject_count_jumps(signal, tolerance):
    jumps = 0
    for i in range(len(signal) - 1):
        if abs(signal[i + 1] - signal[i]) > tolerance:
            jumps += 1
    return jumps


def subject_normalise_rows(matrix):
    for i in range(matrix.shape[0]):
        total = matrix[i].sum()
        if total != 0:
            matrix[i] = matrix[i] / total


# pandas frames


def subject_invoice_total(frame):
    total = 0.0
    for _, row in frame.iterrows():
        if row["quantity"] > 0:
            total += row["price"] * row["quantity"]
    return total


def subject_age_groups(frame):
    groups = []
    for row in frame.itertuples():
        if row.age < 18:
            groups.append("minor")
        elif row.age >= 65:
            groups.append("senior")
        else:
            groups.append("adult")
    return groups


def subject_sales_by_city(frame):
    totals = {}
    for row in frame.itertuples():
        if pd.isna(row.amount):
            continue
        city = row.city.strip().lower()
        totals[city] = totals.get(city, 0.0) + row.amount
    return totals


def subject_fill_gaps(frame):
    for i in range(1, len(frame)):
        if frame.loc[i, "level"] < 0:
            frame.loc[i, "level"] = frame.loc[i - 1, "level"]


def integers(count, low, high):
    """Scattered integers from low up to, but without, high."""
    return [low + (i * i * 31 + i * 7919) % 10007 % (high - low) for i in range(count)]


def floats(count, low, high):
    return [low + (high - low) * number / 10007 for number in integers(count, 1, 10007)]


def words(count):
    stems = ["river", "stone", "garden", "window", "market", "paper", "engine", "harbour", "cloud", "field", "lamp"]
    return [stems[i] for i in integers(count, 0, len(stems))]


def names(count):
    return [f"{word}{i}" for i, word in enumerate(words(count))]


def table(count, low, high):
    return dict(zip(names(count), integers(count, low, high), strict=True))


def points(count):
    return list(zip(integers(count, 10, 600), integers(count, 20, 450), strict=True))


PROGRAM_INPUTS = {
    subject_longest_rise: lambda: (integers(1000, 1, 5000),),
    subject_insertion_point: lambda: (list(range(0, 6000, 3)), 4001),
    subject_count_failures: lambda: ([200, 200, 301, 200, 403, 200, 200, 503] * 100,),
    subject_days_in_years: lambda: (integers(500, 1950, 2030),),
    subject_fill_truck: lambda: (integers(600, 5, 40), 10000),
    subject_moving_average: lambda: (floats(500, 10, 30), 5),
    subject_clip_in_place: lambda: (floats(1000, 0, 1.1), 1.0),
    subject_worst_drawdown: lambda: (floats(1000, 90, 110),),
    subject_peaks: lambda: (floats(1000, 0, 1),),
    subject_run_lengths: lambda: ("aaabccddddef" * 80,),
    subject_brackets_balance: lambda: ("(a + (b * c)) - " * 60,),
    subject_slug: lambda: (" ".join(words(100)),),
    subject_word_counts: lambda: (" ".join(words(250)),),
    subject_parse_settings: lambda: ([f"{name}={value}" for name, value in table(300, 1, 99).items()],),
    subject_unique_names: lambda: (words(800),),
    subject_wrap: lambda: (words(600), 72),
    subject_shorten: lambda: ([*names(400), "a label that is far too long"],),
    subject_count_domains: lambda: ([f"user{i}@{word}.example" for i, word in enumerate(words(500))],),
    subject_apply_deliveries: lambda: (table(400, 50, 200), table(300, -20, 40)),
    subject_winner: lambda: (table(300, 1, 9000),),
    subject_changed_settings: lambda: (table(400, 0, 4), table(400, 0, 6)),
    subject_basket_total: lambda: (table(200, 1, 6), table(300, 100, 2000)),
    subject_grade_bands: lambda: (table(400, 40, 98),),
    subject_longest_streak: lambda: (set(integers(600, 1, 1000)),),
    subject_allowed_tags: lambda: (set(names(400)), set(names(50))),
    subject_first_free_port: lambda: (set(range(8000, 8700)), 8000, 9000),
    subject_expire_ids: lambda: (set(range(0, 2000, 2)), set(range(0, 2000, 40)), 1201),
    subject_merge_spans: lambda: ([Span(10 * i, 10 * i + (13 if i % 4 else 6)) for i in range(400)],),
    subject_positions: lambda: ([Trade(word, "buy" if i % 3 else "sell", i + 1) for i, word in enumerate(words(600))],),
    subject_nearest_stop: lambda: (points(500), (300, 200)),
    subject_visible_points: lambda: (points(800), 640, 480),
    subject_charge_fees: lambda: ([Account(balance) for balance in integers(500, 100, 5000)], 5),
    subject_reorders: lambda: ([Item(name, 2 * half, 25) for name, half in table(500, 1, 60).items()],),
    subject_next_task: lambda: ([Task(name, rank, False) for name, rank in table(400, 1, 9000).items()],),
    subject_move_particles: lambda: ([Particle(place, 1.5) for place in floats(600, 10, 90)], 0.1, 100.0),
    subject_revenue_by_customer: lambda: (
        [
            {"customer": word, "status": "paid", "price": 20 + i % 30, "quantity": 1 + i % 4, "discount": i % 3}
            for i, word in enumerate(words(500))
        ],
    ),
    subject_spreads: lambda: ({name: floats(12, i, 2 * i + 5) for i, name in enumerate(names(80))},),
    subject_cheapest_paths: lambda: ([integers(30, 1, 10 + row) for row in range(30)],),
    subject_hops: lambda: ({i: [(i + 1) % 300, (i * 7 + 3) % 300] for i in range(300)}, 0, 50),
    subject_keys_in_range: lambda: (balanced_tree(list(range(0, 2000, 4))), 301, 1499),
    subject_leaky_activation: lambda: (np.array(floats(1000, -2, 2)),),
    subject_histogram: lambda: (np.array(integers(1000, 1, 100)), 10, 10),
    subject_count_jumps: lambda: (np.array(floats(1000, 0, 1)), 0.5),
    subject_normalise_rows: lambda: (np.array(floats(800, 1, 9)).reshape(100, 8),),
    subject_invoice_total: lambda: (pd.DataFrame({"price": floats(200, 1, 50), "quantity": integers(200, 2, 9)}),),
    subject_age_groups: lambda: (pd.DataFrame({"name": names(300), "age": integers(300, 21, 60)}),),
    subject_sales_by_city: lambda: (pd.DataFrame({"city": words(300), "amount": floats(300, 5, 500)}),),
    subject_fill_gaps: lambda: (pd.DataFrame({"level": [-1.0 if i % 25 == 12 else 3 + i / 8 for i in range(150)]}),),
}

if __name__ == "__main__":
    for subject, arguments in PROGRAM_INPUTS.items():
        subject(*arguments())
