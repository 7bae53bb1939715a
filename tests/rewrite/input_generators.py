"""For each subject, a generator of small, valid arguments that is written with knowledge of its edge cases."""

import numpy as np
import pandas as pd

from rewrite.subjects import Account, Item, Particle, Span, Task, Trade, balanced_tree

KEYS = ["ann", "bob", "cy", "di", "ed"]
WORDS = ["", " ", "a", "ab", "AB", "abc", "Abc", " abc", "abc ", "the", "The", "word", "WORD"]
LINES = ["", "  ", "# note", "#a=1", "  # b = 2", "plain", "a=1", "A=2", " b = 3 ", "c=x=y", "c=", "=4", "Key = Value"]
ADDRESSES = ["", "nobody", "a@x.example", "b@X.example", "c@y.example", "@", "a@b@y.example"]
TOKENS = ["the", "The", "of,", "cat", "Cat", "cat.", "dog!", "...", "?", "dog"]


def several(chance, make, most=7):
    return [make() for _ in range(chance.randint(0, most))]


def picks(chance, choices, most=7):
    return several(chance, lambda: chance.choice(choices), most)


def integers(chance, low, high, most=7):
    return picks(chance, range(low, high + 1), most)


def halves(chance, low, high, most=7):
    """Multiples of a half, which often tie and add up exactly."""
    return [number / 2 for number in integers(chance, 2 * low, 2 * high, most)]


def text(chance, letters, most=8):
    return "".join(picks(chance, letters, most))


def table(chance, values):
    return {key: chance.choice(values) for key in picks(chance, KEYS)}


def point(chance):
    return chance.randint(-2, 4), chance.randint(-2, 4)


def order(chance):
    record = {
        "customer": chance.choice(KEYS),
        "status": chance.choice(["paid", "open", "cancelled"]),
        "price": chance.randint(0, 6),
        "quantity": chance.randint(0, 3),
    }
    if chance.random() < 0.5:
        record["discount"] = chance.randint(0, 8)
    return record


def grid(chance, low, high):
    rows, columns = chance.randint(0, 4), chance.randint(0, 4)
    return [[chance.randint(low, high) for _ in range(columns)] for _ in range(rows)]


def frame(chance, **columns):
    rows = chance.randint(0, 5)
    return pd.DataFrame({name: [chance.choice(values) for _ in range(rows)] for name, values in columns.items()})


INPUT_GENERATORS = {
    "subject_longest_rise": lambda c: (integers(c, -2, 3),),
    "subject_insertion_point": lambda c: (sorted(integers(c, -4, 4, 12)), c.randint(-5, 5)),
    "subject_count_failures": lambda c: (picks(c, [200, 399, 400, 401, 403, 404, 405, 499, 500, 501]),),
    "subject_days_in_years": lambda c: (picks(c, [-4, -1, 0, 1, 2, 1900, 2000, 2023, 2024]),),
    "subject_fill_truck": lambda c: (integers(c, -2, 6), c.randint(0, 12)),
    "subject_moving_average": lambda c: (halves(c, -4, 4), c.randint(1, 4)),
    "subject_clip_in_place": lambda c: (halves(c, -3, 3), c.choice([0.0, 0.25, 0.5, 1.0, 2.0])),
    "subject_worst_drawdown": lambda c: (halves(c, -1, 3),),
    "subject_peaks": lambda c: (halves(c, -1, 1),),
    "subject_run_lengths": lambda c: (text(c, "aabA "),),
    "subject_brackets_balance": lambda c: (text(c, "(())a", 6),),
    "subject_slug": lambda c: (text(c, "abZ1  -!"),),
    "subject_word_counts": lambda c: (" ".join(picks(c, TOKENS)),),
    "subject_parse_settings": lambda c: (picks(c, LINES),),
    "subject_unique_names": lambda c: (picks(c, WORDS),),
    "subject_wrap": lambda c: (picks(c, ["a", "to", "the", "word", "longer"]), c.randint(1, 10)),
    "subject_shorten": lambda c: (picks(c, ["", "  ", " a ", *("Abcdefghijklmno"[:n] for n in range(8, 15))]),),
    "subject_count_domains": lambda c: (picks(c, ADDRESSES),),
    "subject_apply_deliveries": lambda c: (table(c, range(1, 4)), table(c, range(-3, 4))),
    "subject_winner": lambda c: (table(c, range(4)),),
    "subject_changed_settings": lambda c: (table(c, [0, 1, None, "on"]), table(c, [0, 1, None, "on"])),
    "subject_basket_total": lambda c: (table(c, [0, 1, 2, 9, 10, 11, 25]), table(c, [0, 1, 7, 99, 250])),
    "subject_grade_bands": lambda c: (table(c, [None, 0, 9, 10, 55, 79, 80, 89, 90, 99, 100]),),
    "subject_longest_streak": lambda c: (set(integers(c, -3, 6, 9)),),
    "subject_allowed_tags": lambda c: (set(picks(c, WORDS)), set(picks(c, ["ab", "abc", "the", "word"], 3))),
    "subject_first_free_port": lambda c: (set(integers(c, 1, 6, 10)), c.randint(1, 4), c.randint(1, 7)),
    "subject_expire_ids": lambda c: (set(integers(c, -1, 7)), set(integers(c, -1, 7, 4)), c.randint(-1, 8)),
    "subject_merge_spans": lambda c: ([Span(start, start + c.randint(0, 4)) for start in integers(c, -3, 14)],),
    "subject_positions": lambda c: (
        [Trade(symbol, c.choice(["buy", "BUY", "sell", "Sell"]), c.randint(0, 5)) for symbol in picks(c, KEYS)],
    ),
    "subject_nearest_stop": lambda c: (several(c, lambda: point(c)), point(c)),
    "subject_visible_points": lambda c: (several(c, lambda: point(c)), c.randint(0, 4), c.randint(0, 4)),
    "subject_charge_fees": lambda c: (
        [Account(balance, c.random() < 0.3) for balance in picks(c, [-5, -1, 0, 1, 3, 50, 999, 1000, 1001])],
        c.randint(0, 5),
    ),
    "subject_reorders": lambda c: ([Item(name, c.randint(0, 5), c.randint(0, 5)) for name in picks(c, KEYS)],),
    "subject_next_task": lambda c: ([Task(name, c.randint(-1, 2), c.random() < 0.3) for name in picks(c, KEYS)],),
    "subject_move_particles": lambda c: (
        [Particle(place, c.randint(-4, 4) / 2) for place in halves(c, 0, 3)],
        c.choice([0.5, 1.0, 2.0]),
        3.0,
    ),
    "subject_revenue_by_customer": lambda c: (several(c, lambda: order(c)),),
    "subject_spreads": lambda c: ({key: halves(c, -3, 3, 4) for key in picks(c, KEYS)},),
    "subject_cheapest_paths": lambda c: (grid(c, -3, 6),),
    "subject_hops": lambda c: (
        {node: integers(c, 0, 6, 3) for node in range(7) if c.random() < 0.8},
        c.randint(0, 6),
        c.randint(0, 4),
    ),
    "subject_keys_in_range": lambda c: (
        balanced_tree(sorted(set(integers(c, -4, 6)))),
        c.randint(-4, 3),
        c.randint(-1, 6),
    ),
    "subject_leaky_activation": lambda c: (np.array(picks(c, [-3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 5.5, 6.0, 7.5])),),
    "subject_histogram": lambda c: (np.array(integers(c, -2, 12), dtype=np.int64), c.randint(1, 4), c.randint(1, 5)),
    "subject_count_jumps": lambda c: (np.array(halves(c, -2, 2)), c.choice([0.0, 0.5, 1.0, 2.0])),
    "subject_normalise_rows": lambda c: (np.array(grid(c, -2, 2), dtype=float, ndmin=2),),
    "subject_invoice_total": lambda c: (frame(c, price=[0.0, 0.5, 2.0, 9.25, np.nan], quantity=[-2, -1, 0, 1, 2, 5]),),
    "subject_age_groups": lambda c: (frame(c, name=KEYS, age=[0, 17, 18, 19, 40, 64, 65, 66]),),
    "subject_sales_by_city": lambda c: (
        frame(c, city=["oslo", "Oslo", " oslo ", "rome"], amount=[np.nan, -1.0, 0.0, 2.5, 7.0]),
    ),
    "subject_fill_gaps": lambda c: (frame(c, level=[-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 4.0]),),
}
