"""Loops that the rules must rewrite. Each function's defaults are its inputs."""

import math
import types

import numpy as np
import pandas as pd

chance = np.random.default_rng(0)
X, Y = chance.normal(size=(2, 40))
INTS, BINS = chance.integers(-50, 50, 40), chance.integers(0, 5, 40)
A, B, POINTS = chance.random((6, 7)), chance.random((7, 5)), chance.random((12, 2))
ORDERS = pd.DataFrame({"price": abs(X) * 10, "quantity": BINS})
LABELLED = ORDERS.assign(region=chance.choice(["north", "south"], 40))
ORDERS.attrs["currency"] = "euro"
NAMES, ALLOWED = [f"n{i % 17}" for i in range(40)], [f"n{i}" for i in range(0, 20, 2)]
PEOPLE, VISITS = [{"id": i, "name": f"n{i}"} for i in range(9)], [{"who": i % 12, "at": i} for i in range(30)]

XS, INT_LIST, NARROW = X.tolist(), INTS.tolist(), INTS.astype("int8")
A_LISTS, B_LISTS, PAIRS, TURNED = A.tolist(), B.tolist(), list(map(tuple, POINTS.tolist())), A.T.copy()
CENTRES, HOLDER = POINTS[:3] + 0.1, types.SimpleNamespace(data=X, total=0.0)


def relu(v):
    if v < 0:
        return 0.0
    scaled = v * 2
    return scaled


def case_map(x=X, y=Y):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = x[i] * y[i] + i
    return out


def case_in_place(x=X, y=Y):
    for i in range(len(x)):
        x[i] += 2 * y[i]


def case_elif(x=X, y=Y):
    out = np.zeros(len(x))
    for i in range(len(x)):
        if x[i] > 1:
            out[i] = 1
        elif x[i] < -1:
            out[i] = y[i]
    return out


def case_continue(x=X):
    out = np.zeros(len(x))
    for i in range(len(x)):
        if x[i] <= 0:
            continue
        out[i] = math.log(x[i])
    return out


def case_temporaries(x=X, y=Y):
    out = np.zeros(len(x))
    for i in range(len(x)):
        d = x[i] - y[i]
        if d < 0:
            d = -d
        out[i] = d * d
    return out


def case_swap(x=X, y=Y):
    for i in range(len(x)):
        a, b = x[i], y[i]
        x[i] = b
        y[i] = a


def case_clamp(x=X):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = min(max(x[i], -1.0), 1.0)
    return out


def case_math(x=X, y=Y):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = math.exp(-(x[i] ** 2)) * math.sin(y[i]) + math.sqrt(abs(x[i]))
    return out


def case_variables_that_are_read_afterwards(x=X, y=Y):
    for i, v in enumerate(x):
        d = v - y[i]
        x[i] = d * d
    return i, v, d


def case_totals_that_start_anywhere(a=A, totals=X[:6]):
    for i in range(len(a)):
        for j in range(a.shape[1]):
            totals[i] += a[i, j]


def case_stencil(x=X, y=Y):
    n = len(x)
    for i in range(1, n - 1):
        y[i] = (x[i - 1] + x[i] + x[i + 1]) / 3


def case_reads_ahead(x=X):
    for i in range(len(x) - 1):
        x[i] = x[i + 1] - x[i]


def case_enumerate(x=X, y=Y):
    for i, v in enumerate(x):
        x[i] = v * v
        y[i] = v


def case_scalars(x=X, k=2.5, n=3):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = k * x[i] / n
    return out


def case_attributes(self=HOLDER):
    for v in self.data:
        self.total += v * v


def case_dot(x=X, y=Y):
    total = 0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


def case_count(x=X, y=Y):
    n = 0
    for a, b in zip(x, y):
        if a > b and not b > 1:
            n += 1
    return n


def case_two_totals(x=X):
    s = 0.0
    n = 0
    for v in x:
        if 0 < v < 1:
            s = s + v
            n += 1
    return s, n


def case_narrow_sum(x=NARROW):
    s = 0
    for v in x:
        s += v * v
    return s


def case_range_sum(n=1000):
    s = 0
    for i in range(n):
        if i % 3 == 0:
            s += i * i
    return s


def case_series(n=100):
    s = 0.0
    for i in range(1, n + 1):
        s += 1 / (i * i)
    return s


def case_maximum(x=X):
    best = -math.inf
    for v in x:
        best = max(best, v)
    return best


def case_argmin(x=X):
    low = float("inf")
    at = -1
    for i, v in enumerate(x):
        if v < low:
            low, at = v, i
    return low, at


def case_filter(x=X):
    out = []
    for v in x:
        if v > 0:
            out.append(v * 2)
    return out


def case_differences(x=X):
    out = []
    for a, b in zip(x, x[1:]):
        out.append(b - a)
    return out


def case_histogram(bins=BINS):
    counts = np.zeros(5, int)
    for b in bins:
        counts[b] += 1
    return counts


def case_look_up(x=BINS, table=Y):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = table[x[i]]
    return out


def case_list_map(xs=XS):
    out = []
    for v in xs:
        out.append(math.sqrt(v * v + 1))
    return out


def case_list_in_place(xs=XS):
    for i in range(len(xs)):
        xs[i] = xs[i] * 2


def case_list_of_integers(xs=INT_LIST):
    s = 0
    for v in xs:
        s += v * v * v
    return s


def case_built_lists(n=50):
    a = [i for i in range(n)]
    b = [0] * n
    for i in range(n):
        b[i] = a[i] / 2
    return b


def case_grid(a=A):
    n, m = a.shape
    out = np.zeros((n, m))
    for i in range(n):
        for j in range(m):
            out[i, j] = a[i][j] * i - j
    return out


def case_transpose(a=A, t=TURNED):
    n, m = a.shape
    for i in range(n):
        for j in range(m):
            t[j, i] = a[i, j]


def case_row_sums(a=A):
    out = np.zeros(len(a))
    for i in range(len(a)):
        s = 0.0
        for v in a[i]:
            s += v
        out[i] = s
    return out


def case_matrix_product(a=A, b=B):
    c = np.zeros((len(a), b.shape[1]))
    for i in range(len(a)):
        for j in range(len(b[0])):
            for k in range(len(b)):
                c[i, j] += a[i, k] * b[k, j]
    return c


def case_product_of_lists(a=A_LISTS, b=B_LISTS):
    c = [[0] * len(b[0]) for _ in range(len(a))]
    for i in range(len(a)):
        for j in range(len(b[0])):
            for k in range(len(b)):
                c[i][j] += a[i][k] * b[k][j]
    return c


def case_rows_of_rows(p=PAIRS):
    out = []
    for a, b in p:
        row = []
        for c, d in p:
            row.append(math.hypot(a - c, b - d))
        out.append(row)
    return out


def case_close_pairs(p=POINTS):
    out = []
    for i in range(len(p)):
        for j in range(len(p)):
            if i < j and abs(p[i, 0] - p[j, 0]) < 0.2:
                out.append((i, j))
    return out


def case_norms(p=POINTS, c=POINTS[3]):
    out = np.empty(len(p))
    for i in range(len(p)):
        out[i] = np.linalg.norm(p[i] - c)
    return out


def case_normalise_rows(a=A):
    for i in range(len(a)):
        a[i] = a[i] / a[i].sum()


def case_nearest(p=POINTS, c=CENTRES):
    out = []
    for point in p:
        best, at = math.inf, 0
        for j in range(len(c)):
            d = np.sum((point - c[j]) ** 2)
            if d < best:
                best, at = d, j
        out.append(at)
    return out


def case_comprehension(x=X, y=Y):
    return [a * b for a, b in zip(x, y) if a > 0]


def case_array_of_a_comprehension(x=X):
    return np.array([v if v > 0 else 0 for v in x])


def case_sum_of_a_generator(x=X, y=Y):
    return math.sqrt(sum((a - b) ** 2 for a, b in zip(x, y)) / len(x))


def case_max_of_a_generator(x=X, y=Y):
    return max(abs(a - b) for a, b in zip(x, y))


def case_nested_comprehension(a=A_LISTS, b=B_LISTS):
    return [[sum(r[k] * b[k][j] for k in range(len(b))) for j in range(len(b[0]))] for r in a]


def case_iterrows(df=ORDERS):
    total = 0.0
    for _, row in df.iterrows():
        total += row.price * row["quantity"]
    return total


def case_iterrows_with_text(df=LABELLED):
    total = 0.0
    for _, row in df.iterrows():
        if row["region"] == "north":
            total += row["price"] * row["quantity"]
    return total


def case_itertuples(df=LABELLED):
    out = []
    for r in df.itertuples():
        out.append(r.price * r.quantity)
    return out


def case_by_position(df=ORDERS):
    s = 0
    for i in range(len(df)):
        s += df.loc[i, "price"] * df["quantity"][i] + df.iloc[i]["price"] + df["price"].iloc[i]
    return s


def case_cells(df=ORDERS):
    for i, row in df.iterrows():
        if row["quantity"] > 1:
            df.at[i, "total"] = row["price"] * row["quantity"]


def case_columns(df=ORDERS):
    n = 0
    for p, q in zip(df["price"], df.quantity):
        n += q > 1
    return n


def case_apply(df=ORDERS):
    return df["price"].apply(lambda p: p * 2 if p > 5 else 0)


def case_apply_for_text(df=ORDERS):
    df["size"] = df.quantity.apply(lambda q: "large" if q > 2 else "small")


def case_apply_to_rows(df=LABELLED):
    df["fee"] = df.apply(lambda r: r["price"] * 0.9 if r["quantity"] > 2 and r["price"] > 5 else r["price"], axis=1)


def case_rounded_prices(df=ORDERS):
    return df.apply(lambda r: round(float(r["price"]) * 1.075, 2), axis=1)


def case_search(names=NAMES, allowed=ALLOWED):
    return [n for n in names if n not in allowed]


def case_search_for_an_expression(names=NAMES, allowed=ALLOWED):
    n = 0
    for name in names:
        if name.lower() in allowed:
            n += 1
    return n


def case_duplicates(names=NAMES):
    seen = []
    for n in names:
        if n not in seen:
            seen.append(n)
    return seen


def case_join(people=PEOPLE, visits=VISITS):
    out = []
    for p in people:
        for v in visits:
            if p["id"] == v["who"]:
                out.append((p["name"], v["at"]))
    return out


def case_text(names=NAMES):
    text = ""
    for n in names:
        text += n + ", "
    return text


def case_grown_array(xs=XS):
    out = np.array([])
    for v in xs:
        out = np.append(out, v * 2)
    return out


def case_a_buffer_that_is_filled_again(x=X):
    out, buffer = np.empty((0, 2)), np.zeros(2)
    for v in x:
        buffer.fill(v)
        out = np.vstack([out, buffer])
    return out


def case_grown_frame(df=ORDERS):
    out = df.head(1)
    for i in range(5):
        out = pd.concat([out, df.head(i)], ignore_index=True)
    return out


def case_moving_average(x=X, width=5):
    out = np.empty(len(x) - width + 1)
    for i in range(len(x) - width + 1):
        out[i] = x[i : i + width].mean()
    return out


def case_trailing_sums(x=X):
    return [sum(x[i - 3 : i]) / 3 for i in range(3, len(x))]


def case_a_total_that_is_passed_in(x=X, total=0):
    for v in x:
        if v > 0:
            total += v
    return total


def case_search_beside_a_call(names=NAMES, allowed=ALLOWED):
    total = 0
    for name in names:
        if name in allowed:
            total += relu(len(name))
    return total


def case_a_cell_is_updated(df=ORDERS):
    total = 0.0
    for i, row in df.iterrows():
        old = row["price"]
        df.loc[i, "price"] = df.loc[i, "price"] * 1.2 if pd.notna(old) else 0.0
        total += old
    return total


def case_a_threshold_on_dot_products(a=A, w=X[:7]):
    n = 0
    for row in a:
        if np.dot(row, w) >= 0.5:
            n += 1
    return n


def case_each_pair_once(x=X):
    n = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            if abs(x[i] - x[j]) < 0.1:
                n += 1
    return n


def case_new_columns_of_text_and_integers(df=ORDERS):
    for i, row in df.iterrows():
        if row["price"] > 5:
            df.at[i, "size"] = "large"
        else:
            df.at[i, "size"] = "small"
        if row["quantity"] > 1:
            df.at[i, "flag"] = 1


def case_text_grown_by_assignment(names=NAMES):
    text = ""
    for n in names:
        text = text + str(n) + ","
    return text


def case_a_list_grown_by_assignment(names=NAMES):
    out = []
    for n in names:
        out = out + [n.upper()]
    return out
