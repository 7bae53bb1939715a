"""Results are written as they come."""


def steps(n):
    count = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        count += 1
    return count


with open("steps.csv", "w") as file:
    for n in range(1, 120_000):
        file.write(f"{n},{steps(n)}\n")
