"""The report tells one story: findings, evidence, cards and graphs agree, and its commands make it again."""

import html
import re
import shlex
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.report.logs import first_screen, text_of
from usagecheck import Study

pytestmark = pytest.mark.filterwarnings("ignore::usagecheck.UsageCheckWarning")

SHOP, EXAMPLE = ROOT / "examples/shop.csv.gz", ROOT / "examples/apptracker.json.gz"
NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?![\d.]*\w)")
CASES = {
    "shop": (
        SHOP,
        {"K": 3, "cut": "0:7,7:", "goal": "Confirmation"},
        {"by": "variant", "control": "control"},
    ),
    "what-if": (
        EXAMPLE,
        {"K": 4, "cut": "0:7,7:30", "per": "step"},
        {"what_if": ROOT / "examples/move-the-loop.toml"},
    ),
    "groups": (SHOP, {"K": 3, "by": "platform", "per": "session"}, {}),
    "webshop": ("webshop", {"K": "2,3", "cut": "0:1,1:7", "per": "step", "goal": "payment_done"}, {}),
    "sepsis": ("sepsis", {"K": 3, "switching": True}, {}),
}


@pytest.fixture(scope="module", params=CASES)
def made(request, tmp_path_factory):
    log, fitting, reporting = CASES[request.param]
    log = request.getfixturevalue("shared") / "data" / log if isinstance(log, str) else log
    study = Study(tmp_path_factory.mktemp("study"), None)
    study.infer(log, restarts=16, **fitting)
    study.check("sessions", focus="*a*", intervals=bool(reporting))
    return study, study.report(**reporting).read_text()


def at(page, anchor):
    """The element with this id."""
    start = page.rindex("<", 0, page.index(f'id="{anchor}"'))
    name = re.match(r"<(\w+)", page[start:])[1]
    return page[start : page.index(f"</{name}>", start)]


def test_every_findings_numbers_stand_at_its_link(made):
    page, seen = made[1], 0
    for article in re.findall(r"<article>.*?</article>", page):
        anchor = re.search(r'href="#([^"]+)"', article)[1]
        told = re.sub(r"days [\d–]+", "", text_of(article))
        evidence = set(NUMBER.findall(text_of(at(page, anchor))))
        assert {number.rstrip(",") for number in NUMBER.findall(told)} <= {x.rstrip(",") for x in evidence}, (
            told
        )
        seen += 1
    assert seen >= 2


def test_a_cards_name_traits_and_sessions_are_joined_up_in_its_graph(made):
    for card in re.findall(r'(?s)<article class="card.*?</article>', made[1].replace("<wbr>", "")):
        captions = " ".join(re.findall(r"<title>(.*?): ", card))
        views = re.findall(r"<bdi class=view>(.*?)</bdi>|<li><bdi>(.*?)</bdi>", card)
        assert views
        assert [view for view in map("".join, views) if view not in captions] == []
        assert "‹" not in card


def test_no_placeholder_is_left_and_differences_add_up(made):
    text = text_of(re.sub(r"(?s)<(script|style)>.*?</\1>", "", made[1]))
    assert "‹" not in text
    pairs = re.findall(r"(?<![<>\d])(\d+)%†? → (\d+)%†? ([+−]\d+) points", text) + re.findall(
        r"(?<![<>\d])(\d+)% (\d+)% [\d,]+ ([+−]\d+) ±", text
    )
    assert [pair for pair in pairs if int(pair[1]) - int(pair[0]) != int(pair[2].replace("−", "-"))] == []


def test_the_commands_make_the_same_first_screen(run):
    run("examples")
    Path("usagecheck.toml").write_text('[patterns]\n"AP2 K=3" = "It\'s buying"\n')
    run("analyse", "examples/shop.csv.gz", "--goal", "Confirmation", "--restarts", 16)
    run("report", "--by", "variant", "--control", "control")
    page = Path("study/report.html").read_text()
    Path("usagecheck.toml").unlink()
    Path("examples/shop.csv.gz").rename("shop.csv.gz")
    for line in html.unescape(re.findall(r"(?s)<pre>(usagecheck .*?)</pre>", page)[-1]).splitlines():
        run(*shlex.split(line)[1:], "--study", "again")
    assert "It's buying" in first_screen(page)
    assert first_screen(Path("again/report.html").read_text()) == first_screen(page)
