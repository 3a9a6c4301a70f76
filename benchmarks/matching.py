"""Matching against 10,000 entities, beside 200. A speed-up of 0.5 would be twice the time."""

import json
from functools import partial

from benchmarks.harness import article, best_of, finish, nightdesk, require, scratch_project, town
from nightdesk.press import register
from nightdesk.press.matching import Matcher, load_topic

ARTICLES = 200
URL = "https://paper.example.co.uk/"


def measure(size: int) -> dict[str, float]:
    texts = [article(number, town(number)) for number in range(ARTICLES)]
    lines = "".join(json.dumps({"url": URL, "title": "", "text": text}) + "\n" for text in texts)
    rows = (f"{n},{town(n)} BID,Love {town(n)},{town(n)}|{town(n // 5)}shire" for n in range(size))
    with scratch_project() as project:
        path = project.home / "register.csv"
        path.write_text("\n".join(["id,name,aliases,places", *rows]))
        command = partial(nightdesk, "match", "--entities", path, stdin=lines)
        answers = [json.loads(line)["entities"] for line in command().splitlines()]
        require(answers == [[str(number)] for number in range(ARTICLES)], "wrong entities")
        entities, topic = register.read_file(path, [])[0], load_topic(None)
        matcher = Matcher(entities, topic)
        return {
            "ms_per_article": best_of(3, lambda: [matcher.match(URL, "", t) for t in texts])
            * 1000
            / ARTICLES,
            "set_up_ms": best_of(3, lambda: Matcher(entities, topic)) * 1000,
            "command_s": best_of(3, command),
        }


small, large = measure(200), measure(10_000)
finish(
    **{f"{name}_200": value for name, value in small.items()},
    **{f"{name}_10000": value for name, value in large.items()},
    speedup=small["command_s"] / large["command_s"],
)
