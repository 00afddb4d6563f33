"""56 questions on a slow stand-in web, with one far worker and with four.

    python -m benchmarks.scale_out

Each worker has 8 slots, and runs in a mount namespace that hides the project. The pages are short,
because all workers share this machine's cores, which separate machines would not. It also counts
what the job asks of Redis.
"""

from contextlib import closing

from benchmarks import harness
from knowq.jobs.presence import live_workers
from tests.support.deployment import Deployment
from tests.support.waiting import wait_until
from tests.support.web import Reply, Web, article, hit

QUESTIONS, PAGES, SLOTS = 56, 6, 8
SEARCH_SECONDS, PAGE_SECONDS = 4, 8


def main() -> None:
    with (
        Web(SEARCH_SECONDS) as web,
        harness.private_knowq(**web.environment, KNOWQ_SEARCH_CONCURRENCY="searxng=256") as knowq,
        closing(Deployment(knowq, knowq.home.with_name("deployment"))) as deployment,
    ):
        asked = [_publish(web, number) for number in range(QUESTIONS)]
        deployment.start_worker("curate.files")
        seconds = {}
        for name, count in (("one worker", 1), ("four workers", 4)):
            for _ in range(count - len(seconds)):
                deployment.start_worker("curate.web", slots=SLOTS, hidden=knowq.project)
            wait_until(lambda count=count: len(live_workers(deployment.store)) == count + 1)
            seconds[name] = _curate(deployment, f"base{count}", asked)
        harness.print_ratios(seconds, "four workers")


def _publish(web: Web, number: int) -> str:
    question = f"What is known about topic{number}x?"
    reply = Reply(article(question), delay=PAGE_SECONDS)
    urls = (web.page(f"/{number}/{n}", reply, host=number * PAGES + n) for n in range(PAGES))
    web.results(f"topic{number}x", *(hit(url, question) for url in urls))
    return f"--question={question}"


def _curate(deployment: Deployment, base: str, asked: list[str]) -> float:
    knowq, redis, results = deployment.knowq, deployment.store.redis, []
    path = knowq.json("plan", "Survey", "--knowledge-slug", base, *asked)["project_path"]
    before = redis.info()
    seconds = harness.timed(lambda: results.append(knowq.json("curate", "--project-path", path)))
    after = redis.info()
    assert (results[0]["fetched"], results[0]["cache_hits"]) == (QUESTIONS * PAGES, 0), results

    def each(*names: str) -> float:
        return sum(after[name] - before[name] for name in names) / QUESTIONS

    print(
        f"For each question, Redis ran {each('total_commands_processed'):.0f} commands in "
        f"{1000 * each('used_cpu_user', 'used_cpu_sys'):.0f} ms of CPU, and made "
        f"{each('total_writes_processed'):.0f} replies. "
        f"It had {after['connected_clients']} clients."
    )
    return seconds


if __name__ == "__main__":
    main()
