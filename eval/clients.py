"""Several clients ask one `oqa serve` at once. Every reply must equal the one that a lone client got."""

import argparse
import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from speed.serving import Client, serving


def visit(client: Client, question: str) -> list[str]:
    """What the page does: the sources, the answer, then the facts of the first answer."""
    client.get("/api/sources")
    answers = client.get("/api/ask", q=question, explain=1)["answers"]
    if answers and answers[0]["entity"]:
        client.get(f"/api/entities/{answers[0]['entity']}")
    return [answer["text"] for answer in answers]


def keep_visiting(port: int, expected: dict[str, list[str]], seed: int, until: float) -> tuple[list[float], list[str]]:
    client, choose, times, errors = Client(port), random.Random(seed).choice, [], []
    while (start := time.monotonic()) < until:
        question = choose(list(expected))
        try:
            if visit(client, question) != expected[question]:
                errors.append(f"other answers to {question!r}")
        except Exception as error:
            errors.append(repr(error))
            client = Client(port)
        times.append(time.monotonic() - start)
    return times, errors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("questions", type=Path, help="JSON Lines with a question; the first 100 are used")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    questions = [json.loads(line)["question"] for line in given.questions.read_text("utf-8").splitlines()[:100]]
    with serving(given.store) as port, ThreadPoolExecutor(given.clients) as pool:
        alone = Client(port)
        expected = {question: visit(alone, question) for question in questions}
        until = time.monotonic() + given.seconds
        outcomes = list(pool.map(lambda seed: keep_visiting(port, expected, seed, until), range(given.clients)))
    times = [spent for client_times, _ in outcomes for spent in client_times]
    errors = [error for _, client_errors in outcomes for error in client_errors]
    print(f"{given.clients} clients, {given.seconds:g} s: {len(times):,} visits, {len(errors)} errors")
    print(f"median {1000 * median(times):.0f} ms a visit, p95 {1000 * quantiles(times, n=20)[-1]:.0f} ms")
    for error in errors[:10]:
        print(error)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
