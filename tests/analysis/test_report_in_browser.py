"""The page as headless Chromium builds it."""

import dataclasses
import json
import shutil
from pathlib import Path

import lxml.html
import pytest
import sacrebleu

from ga_mt.analysis.attack_summary import finish_attack
from ga_mt.analysis.summary import finish_translation
from ga_mt.runner.manifest import digest
from ga_mt.runner.run_folder import RunFolder
from tests.analysis.browser import CHROMIUM, Browser
from tests.analysis.test_ranking import CHECKED, JUDGE, estimates, finish

MARKUP = "<!-- <script>document.title = 'ran'</script> <img src=x> &amp; </script>"
HEBREW = "הרכבת לווינה יוצאת באיחור של שעה."

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.quit()


@pytest.fixture
def browse(cli, browser, tmp_path):
    """`browse(run, fragment)` writes the report, and returns its document in a new tab."""

    def open_report(run, fragment="", **options):
        assert cli("report", run, "-o", "page.html").status == 0
        return browser.open(f"{(tmp_path / 'page.html').as_uri()}#{fragment}", **options)

    yield open_report
    browser.evaluate("try { localStorage.clear() } catch {}")


@pytest.fixture
def run(cli, example):
    judged = ["-r", example.reference, "--held-out", "ter"]
    assert cli(*example.command, *judged, "-o", "out.de").status == 0
    return Path("out.de.run")


def numbers(page):
    return [int(number) for number in page.xpath("//article/@data-segment")]


def text_of(page, identifier):
    return page.get_element_by_id(identifier).text_content()


def line(page, number, label):
    path = f"//article[@data-segment={number}]//dt[.='{label}']/following-sibling::dd[1]"
    return page.xpath(path)[0]


def test_a_translation_shows_its_verdict_curves_and_edits(browse, run, records):
    page = browse(run)
    assert "ter" in text_of(page, "verdict").lower()
    assert page.xpath("//*[@id='curves']//g[@class='held']/path")
    assert len(page.xpath("//article//g[@class='fitness']/path")) == len(records(run))
    assert "--lm" in text_of(page, "hints")
    changed = [record for record in records(run) if record["edits"]]
    assert changed
    for record in changed:
        number = record["index"] + 1
        assert line(page, number, "Reranked").text_content() == record["reranked"]
        output = line(page, number, "Output")
        assert output.text_content() == record["output"]
        added = [edit["new"].strip() for edit in record["edits"] if edit["new"].strip()]
        assert output.xpath("ins/text()") == added
        [table] = page.xpath(f"//article[@data-segment={number}]//table")
        origins = [origin for edit in record["edits"] for origin in edit["origins"]]
        assert table.xpath(".//*[@class='origin']/bdi/text()") == origins


def test_markup_and_right_to_left_text_stay_text(browse, cli, write):
    source, candidates = write("source", MARKUP, "The train is late."), write("c", MARKUP, HEBREW)
    inputs = ["-s", source, "-l", "en-he", "--candidates", candidates]
    assert cli("translate", *inputs, "--preset", "consensus", "-o", "<b>out").status == 0
    page = browse("<b>out")
    assert line(page, 1, "Source").text == line(page, 1, "Output").text == MARKUP
    assert page.findtext(".//title") == "<b>out · ga-mt report"
    assert len(page.xpath("//script")) == 2
    assert not page.xpath("//*[@src or @href] | //h1//b")
    assert (line(page, 2, "Output").text, line(page, 2, "Output").get("dir")) == (HEBREW, "auto")
    assert "--held-out" in text_of(page, "hints")


def test_five_thousand_segments_are_searched_and_drawn_a_page_at_a_time(browse, browser, run):
    folder = RunFolder.read(run)
    model = next(folder.results())
    profile = {"words": ["one", "two"], "bits": [2.0, 9.5]}

    def segment(index):
        # TER rises, so gets worse, in the odd segments: the later, the more.
        after = 50 + (index / 100 if index % 2 else -1)
        return dataclasses.replace(
            model,
            index=index,
            source="Needle" if index % 100 < 2 else "hay",
            reranked="old",
            output="new",
            edits=[],
            fitness_by_generation=[0.1, 0.2, 0.3],
            held_out={"ter": {"reranked": 50, "output": after, "by_generation": [50, 40, after]}},
            uniformity={"source": profile, "output": profile},
            document=f"document {index // 2}",
            choices=[{"variants": ["Fähre", "Boot"], "used": ["Boot"]}],
        )

    sources = digest(segment(index).source for index in range(5000))
    inputs = folder.manifest()["inputs"] | {"source": sources, "references": ""}
    folder.add_to_manifest(segments=5000, ranges=[[0, 5000, 1]], inputs=inputs)
    folder.rewrite(segment(index).record() for index in range(5000))
    page = browse(run, "page=2")
    assert numbers(page) == list(range(4950, 4900, -2))
    assert text_of(page, "count") == "26–50 of 5,000"
    assert len(page.xpath("//*")) < 4000
    assert len(page.xpath("//article//text[.='part after generation 1']")) == 25
    browser.evaluate("location.hash = 'q=nEEdle&show=worse&sort=input'")
    assert numbers(browser.page()) == list(range(2, 2500, 100))


def test_an_attack_is_filtered_by_success_and_kind(browse, cli, example, records):
    inputs = ["-s", example.source, "-l", "en-de", "-r", example.reference]
    metrics = ["--target", "bleu", "--held-out", "chrf"]
    outcome = cli("attack", *inputs, "--candidates", *example.systems, *metrics, "-o", "set.tsv")
    assert outcome.status == 0
    successes = [record for record in records("set.tsv.run") if record["attack"].get("success")]
    kind = next(label for record in successes for label in record["attack"]["labels"])
    expected = {row["index"] + 1: row for row in successes if kind in row["attack"]["labels"]}
    page = browse("set.tsv", f"show=success&kind={kind}")
    assert sorted(numbers(page)) == sorted(expected)
    assert kind in text_of(page, "figures")
    for number, record in expected.items():
        assert line(page, number, "Original").text_content() == record["reranked"]
        assert line(page, number, "Attack").text_content() == record["output"]


def test_references_alone_rank_and_filter_and_few_segments_get_no_p(browse, cli, example, records):
    assert cli(*example.command, "-r", example.reference, "-o", "out.de").status == 0
    chrf = sacrebleu.CHRF().sentence_score
    gains = {
        r["index"] + 1: chrf(r["output"], r["references"]).score
        - chrf(r["reranked"], r["references"]).score
        for r in records("out.de.run")
    }
    page = browse("out.de", "show=better")
    assert numbers(page) == sorted((n for n in gains if gains[n] > 0), key=gains.get) != []
    assert page.xpath("//*[@id='figures']//tr[td]/td[last()]/text()")[:4] == ["–"] * 4
    assert line(page, 1, "Reranked from").text_content() == "c"


def test_a_rejected_edit_is_undone_on_the_page(browse, run, records):
    page = browse(run, "rejected=1.1")
    assert line(page, 1, "Output").text_content() == records(run)[0]["reranked"]
    assert page.xpath("//button[@aria-pressed='true']/@data-edit") == ["1.1"]
    assert text_of(page, "download") == "Download without 1 edit"


def edit(start, old, new, group, **more):
    spans = {"start": start, "end": start + len(new), "old": old, "new": new}
    return spans | {"group": group, "origins": ["a"], "effects": {}, **more}


def generations(*rows):
    return [dict(zip(("best", "mean", "diversity"), row, strict=True)) for row in rows]


def front(metrics):
    points = [("Der Zug fuhr ab", 60, 30, 20), (MARKUP, 70, 10, 40), ("Die Bahn", 50, 40, 25)]
    return [
        {"text": text, "fitness": 0.9 - at / 10, "scores": dict(zip(metrics, scores, strict=False))}
        for at, (text, *scores) in enumerate(points)
    ]


@pytest.fixture
def evolved(run):
    """A run whose first three segments have fronts of three, two and one metrics."""
    texts = {"reranked": "Ein Bus ging ab", "output": "Der Zug fuhr ab"}
    own = [
        {
            "edits": [
                edit(0, "Ein", "Der", 0, operator="rewording"),
                edit(3, " Bus", " Zug", 0, operator="rewording"),
                edit(7, " ging", " fuhr", 1, operator=MARKUP),
            ],
            "generations": generations((0.5, 0.25, 1), (0.75, None, 0.5), (1, 0.5, 0)),
            "front": front(["chrf", "bleu", "ter"]),
        },
        {"generations": generations((0.5, None, 0.5)), "front": front(["chrf", "ter"])},
        {"edits": [edit(0, "Ein Bus ging", "Der Zug fuhr", 0)], "front": front(["chrf"])[:1]},
        {},
        {},
    ]
    blank = {"edits": [], "generations": [], "front": []}
    folder = RunFolder.read(run)
    pairs = zip(list(folder.records()), own, strict=True)
    folder.rewrite(record | texts | blank | fields for record, fields in pairs)
    finish_translation(folder)
    return run


def test_edits_are_credited_and_counted_by_operator(browse, evolved):
    summary = json.loads((evolved / "summary.json").read_bytes())
    assert summary["edits_by_operator"] == {"rewording": 2, MARKUP: 1}
    page = browse(evolved)
    counts = page.xpath("//*[@id='operators']//td")
    assert [cell.text_content() for cell in counts] == ["rewording", "1", MARKUP, "1"]
    credited = page.xpath("//article[@data-segment=1]//*[@class='operator']")
    assert [cell.text_content() for cell in credited] == ["rewording", MARKUP]
    assert page.xpath("//article[@data-segment=3]//th/text()") == ["Edit", "From"]
    assert len(page.xpath("//script")) == 2 and not page.xpath("//img")


def test_the_population_is_drawn_for_each_segment_and_for_the_run(browse, evolved):
    summary = json.loads((evolved / "summary.json").read_bytes())
    means = generations((0.5, 0.25, 0.75), (0.625, None, 0.5), (0.75, 0.5, 0.25))
    assert summary["generations"] == means
    page = browse(evolved)
    paths = {
        name: page.xpath(f"string(//article[@data-segment=1]//g[@class='{name}']/path/@d)")
        for name in ("best", "mean", "diversity")
    }
    # The plot spans x = 50 to 270, and y = 92 at the bottom to 16 at the top.
    assert paths["diversity"] == "M50 16H50L160 54H160L270 92H270"
    assert paths["best"].endswith("L270 16H270")
    assert paths["mean"].startswith("M50 92H50M270 ")
    assert len(page.xpath("//article//g[@class='best']")) == 1  # One generation makes no curve.
    assert page.xpath("//*[@id='curves']//g[@class='best']/text")[-1].text == "0.7500"


@pytest.mark.parametrize(
    ("fragment", "axes", "leftmost"),
    [("", ["bleu", "chrf"], "Die Bahn"), ("x=bleu&y=ter", ["ter", "bleu"], MARKUP)],
)
def test_the_front_is_drawn_on_the_chosen_axes(browse, evolved, fragment, axes, leftmost):
    page = browse(evolved, f"sort=input&{fragment}")
    three, two, one = page.xpath("//figure[@class='front']")
    assert three.xpath(".//option[@selected]/text()") == axes
    dots = three.xpath(".//circle")
    assert min(dots, key=lambda dot: float(dot.get("cx"))).text_content() == leftmost
    for figure in (three, two, one):
        [output] = figure.xpath(".//circle[contains(@class, 'output')]")
        assert output.text_content() == figure.findtext(".//p[@dir]") == "Der Zug fuhr ab"
    names = [[p.text_content() for p in figure.find_class("axis")] for figure in (two, one)]
    assert names == [["↑ ter", "chrf →"], ["↑ fitness", "chrf →"]]
    assert "Up is ter against the references (lower is better)." in two.text_content()
    assert "NaN" not in lxml.html.tostring(page.get_element_by_id("rows"), encoding=str)


@pytest.fixture
def documents(cli):
    """Two documents of 15 segments, in the first of which Fähre wins. All have an edit."""
    rows = []
    for at in range(30):
        noun, forms = ("ferry", ("Fähre", "Schaluppe")) if at < 2 else ("day", ("Woche",) * 2)
        texts = [f"Die {form}{'n' * (at == 1)} am Fährenhaus {at}." for form in (forms[0], *forms)]
        row = {"source": f"The {noun} {at}.", "candidates": texts}
        rows.append(json.dumps(row | {"doc": "log" if at < 15 else MARKUP}))
    Path("in.jsonl").write_text("\n".join(rows))
    command = ["translate", "--preset", "consensus", "-l", "en-de", "-s", "in.jsonl"]
    assert cli(*command, "-o", "out.jsonl").status == 0
    folder, own = RunFolder.read(Path("out.jsonl.run")), {"edits": [edit(0, "Eine", "Die", 0)]}
    folder.rewrite([r | own | {"reranked": "Eine" + r["output"][3:]} for r in folder.records()])
    return folder.path


def press(browser, selector):
    browser.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")
    browser.press_enter()
    return browser.page()


def back(browser):
    browser.evaluate(
        "new Promise(r => (addEventListener('popstate', r), history.back())).then(_=>0)"
    )
    return browser.page()


def is_in_sight(browser, selector):
    """Whether the first such element begins on the screen, and not under the bar."""
    [bar] = browser.each("#controls", "e.getBoundingClientRect().bottom")
    return max(0, bar) <= browser.each(selector, "e.getBoundingClientRect().top")[0] < 880


def test_a_choice_leads_to_its_marked_segments_and_back(browse, browser, documents):
    page = browse(documents)
    assert page.xpath("//article//*[contains(@class, 'document')]/bdi/text()")[14:16] == [
        "log",
        MARKUP,
    ]
    press(browser, "#documents > summary")
    card = browser.page().get_element_by_id("documents")  # Its only document opens in turn.
    assert [td.text_content() for td in card.xpath(".//td")] == [
        "Fähre",
        "Schaluppe",
        "2",
        "#1 #2 ",
        "",
    ]
    page = press(browser, "#documents .link")
    assert numbers(page) == [1, 2] and is_in_sight(browser, "article:focus")
    assert browser.each(".after mark", "e.textContent") == ["Fähre", "Fähren"]
    assert text_of(page, "scope") == "Fähre in log ✕"
    assert numbers(press(browser, "article .document")) == list(range(1, 16))
    assert numbers(back(browser)) == [1, 2]
    assert numbers(back(browser)) == list(range(1, 26))
    assert browser.evaluate("document.activeElement != document.body")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_focus_and_the_first_result_stay_in_sight(browse, browser, documents, width):
    browse(documents, "show=changed", width=width)
    assert browser.evaluate("scrollY") > 0 and is_in_sight(browser, "article")
    for button, first in (("#next", "26"), ("#previous", "1")):
        press(browser, button)
        assert browser.each(":focus", "e.dataset.segment") == [first]
        assert is_in_sight(browser, ":focus")
    browser.each("[data-edit='9.1']", "(e.focus(), e.scrollIntoView({block: 'center'}))")
    for _ in range(10):
        browser.press_shift_tab()
        assert is_in_sight(browser, ":focus")
    browser.evaluate("scrollTo(0, 2000)")
    browser.each("#filters [value=all]", "e.click()")
    assert is_in_sight(browser, "article")
    back(browser)
    assert browser.evaluate("scrollY") == 2000
    browser.each("#search", "e.focus()")
    for letters in ("haus 2", "9"):
        browser.send("Input.insertText", text=letters)
    assert numbers(browser.page()) == [30] and is_in_sight(browser, "article")
    assert len(numbers(back(browser))) == 25 and browser.each("#search", "e.value") == [""]


@pytest.mark.parametrize("has_storage", [True, False])
def test_rejections_are_listed_and_cleared(browse, browser, documents, has_storage):
    browse(documents, before="" if has_storage else REFUSE_STORAGE)
    assert browser.each("#clear, [value=rejected]", "e.hidden") == [True, True]
    press(browser, "[value=changed]")
    browser.each("[data-edit='2.1'], [data-edit='7.1']", "e.click()")
    assert rejected(back(browser)) == ["2.1", "7.1"]
    page = press(browser, "[value=rejected]")
    assert (numbers(page), text_of(page, "download")) == ([2, 7], "Download without 2 edits")
    assert browser.each(":focus", "e.textContent") == ["With rejections 2"]
    page = press(browser, "#clear")
    assert (numbers(page), text_of(page, "download")) == ([], "Download")
    assert rejected(press(browser, ":focus")) == ["2.1", "7.1"]


def test_plots_are_explained_and_an_axis_keeps_the_focus(browse, browser, evolved):
    words = {"words": ["one"], "bits": [5.0]}
    rewrite(evolved, {"uniformity": {"source": words, "output": words}})
    page = browse(evolved, "sort=input")
    titles = {figure.findtext(".//h4") for figure in page.xpath("//figure")}
    assert {
        "Fitness and ter",
        "Population",
        "Pareto front: 3 texts",
        "Surprisal of each word",
    } < titles
    for figure in page.xpath("//figure"):
        [axes] = figure.find_class("axes")
        assert figure.findtext(".//h4") and axes.text_content().startswith("Across ")
        assert ". Up is " in axes.text_content()
    browser.each("#axis-x-1", "e.focus()")
    place = browser.evaluate("scrollY")
    browser.each(":focus", "(e.value = 'ter', e.onchange())")
    assert browser.each(":focus", "[e.id, e.value, scrollY]") == [["axis-x-1", "ter", place]]


def test_scores_name_their_basis_and_agree_in_sign_and_count(browse, browser, run, records):
    page = browse(run, "sort=input")
    assert text_of(page, "method").endswith(f"The signature is {text_of(page, 'signature')}.")
    names = set(browser.each(".scores bdi", "e.textContent"))
    assert names == {"fitness against the candidates", "ter against the references"}
    headings = set(page.xpath("//table[@class='edits']//th/text()"))
    assert {"Gain in chrf against the candidates", "Gain in ter against the references"} < headings
    # TER falls where a segment improves, which is a positive gain everywhere.
    falls = [(ter := r["held_out"]["ter"])["reranked"] - ter["output"] for r in records(run)]
    shown = browser.each(".scores > :last-child", "e.lastChild.textContent.replace('±', '')")
    assert list(map(float, shown)) == pytest.approx(falls, abs=0.01) and max(falls) > 0
    row = {
        td.get("data-label"): td.text_content()
        for td in page.xpath("//*[@id='figures']//tr[2]/td")[:10]
    }
    assert row["Metric"] == "ter against the references (lower is better)"
    assert float(row["Gain"]) == pytest.approx(sum(falls) / len(falls), abs=0.01)
    better, worse, _ = row["Better / worse / same"].split(" / ")
    counts = browser.each("[value=better], [value=worse]", "e.textContent")
    assert counts == [f"Better {better}", f"Worse {worse}"]


REFUSE_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw Error('no') }})"


def rejected(page):
    return page.xpath("//button[@aria-pressed='true']/@data-edit")


def rewrite(run, *own):
    """Give the first records these fields."""
    folder = RunFolder.read(run)
    folder.rewrite(
        [r | (own[at] if at < len(own) else {}) for at, r in enumerate(folder.records())]
    )


def test_rejections_outlive_the_tab_and_reach_no_other_run(browse, browser, run, records):
    browse(run)
    browser.each("[data-edit='1.1']", "e.click()")
    page = browse(run)
    assert rejected(page) == ["1.1"]
    assert line(page, 1, "Output").text_content() == records(run)[0]["reranked"]
    other = shutil.copytree(run, "other.run")
    rewrite(Path(other), {"edits": [edit(0, "a", "b", 0)], "reranked": "a", "output": "b"})
    assert rejected(browse(other)) == []
    assert rejected(browse(run)) == ["1.1"]
    browser.each("[data-edit='1.1']", "e.click()")
    assert rejected(browse(run)) == []


def test_without_storage_the_address_keeps_the_rejections(browse, browser, run):
    browse(run, before=REFUSE_STORAGE)
    assert browser.each("#unsaved", "e.hidden") == [True]
    browser.each("[data-edit='1.1']", "e.click()")
    assert browser.each("#unsaved", "e.hidden") == [False]
    fragment = browser.evaluate("location.hash.slice(1)")
    assert rejected(browse(run, fragment, before=REFUSE_STORAGE)) == ["1.1"]
    rewrite(run, {"edits": [edit(0, "a", "b", 0)], "reranked": "a", "output": "b"})
    assert rejected(browse(run, fragment, before=REFUSE_STORAGE)) == []


def test_a_rejection_moves_neither_the_focus_nor_the_page(browse, browser, run):
    rewrite(
        run, {"edits": [edit(0, "word " * 200, "b", 0)], "reranked": "word " * 200, "output": "b"}
    )
    browse(run, "sort=input")
    browser.each("[data-edit='1.1']", "(e.focus(), e.scrollIntoView({block: 'center'}))")
    place = "[e.dataset.edit, e.getBoundingClientRect().top]"
    [[key, top]] = browser.each("button:focus", place)
    assert browser.evaluate("scrollY") > 0
    for expected in (["1.1"], []):
        browser.press_enter()
        assert rejected(browser.page()) == expected
        assert browser.each("button:focus", place) == [[key, pytest.approx(top, abs=1)]]


def colours(browser, selector):
    """Name the colour that the browser gives each element's text."""
    found = browser.each(selector, r"getComputedStyle(e).color.match(/\d+/g).map(Number)")
    return ["red" if r > 2 * g else "green" if g > r + b else "plain" for r, g, b in found]


@pytest.mark.parametrize(
    ("judges", "expected"),
    [
        ("references", ["green", "red"]),
        ("references and QE", ["green", "red"]),
        ("QE", ["red", "green"]),
        ("none", ["plain", "plain"]),
    ],
)
def test_an_edits_colour_follows_the_best_evidence(browse, browser, run, judges, expected):
    # The fitness rises with both edits, and the held-out metric contradicts the reference.
    edits = [
        edit(0, "Ein", "Der", 0, effects={"chrf": 5, "ter": 1}),
        edit(7, " fuhr", " schwamm", 1, effects={"chrf": 5, "ter": -1}),
    ]
    texts = {"reranked": "Ein Zug fuhr", "output": "Der Zug schwamm"}
    rewrite(run, texts | {"edits": edits, "references": ["Der Zug fuhr"]})
    folder, summary = RunFolder.read(run), json.loads((run / "summary.json").read_bytes())
    metrics = folder.manifest()["metrics"]
    metrics["ter"]["needs_references"] = False
    folder.add_to_manifest(metrics=metrics)
    lacking = {"references": "references" not in judges, "held_out": "QE" not in judges}
    summary |= {key: {} for key, lacks in lacking.items() if lacks}
    folder.write_summary(summary | {"best_system": {}})
    browse(run, "q=%231")
    assert colours(browser, "dd ins") == colours(browser, ".edits ins") == expected
    assert colours(browser, "[data-label^='Gain in chrf '] span") == ["plain", "plain"]


@pytest.mark.parametrize(("interval", "colour"), [([-2, 1], "plain"), ([-2, -0.1], "red")])
def test_only_a_significant_loss_is_red(browse, browser, run, interval, colour):
    summary = json.loads((run / "summary.json").read_bytes())
    summary["best_system"]["chrf"] |= {"segments": 50, "gain": -0.5, "interval": interval}
    summary["verdict"]["below_best_system"] = True
    RunFolder.read(run).write_summary(summary)
    browse(run)
    assert colours(browser, "#verdict h2") == [colour]
    assert colours(browser, "#best [data-label=Gain] span") == ["plain", colour]


def test_the_two_standings_are_plotted_and_names_stay_text(browse, browser, tmp_path):
    more = {key: CHECKED[key] | estimates(**{MARKUP: 0.5}) for key in ("trusted", "standings")}
    judge = JUDGE | {"systems": JUDGE["systems"] | estimates(**{MARKUP: 78})}
    finish(tmp_path / "judged.run", more | {"judge": judge}, [1, 3] * 6, "good")
    page = browse("judged.run")
    names = [cell.text_content() for cell in page.xpath("//*[@id='systems']//td[1]")]
    assert names == ["good", MARKUP, "literal", "tuned", "(the output)"]
    assert "Standings by comet-qe and by llm-qe" in text_of(page, "standings")
    assert browser.each("#standings .bad text", "e.textContent") == ["tuned"]
    place = "[e.parentNode.firstChild.textContent, [e.cx.baseVal.value, -e.cy.baseVal.value]]"
    points = dict(browser.each("#standings circle", place))
    assert sorted(points, key=lambda name: points[name][0]) == ["literal", "good", MARKUP, "tuned"]
    assert sorted(points, key=lambda name: points[name][1]) == ["tuned", "literal", MARKUP, "good"]
    # BLEU is clearly below the best system's, but the judge decides.
    assert colours(browser, "#verdict h2") == ["plain"]


def test_a_gain_against_the_voters_is_not_green(browse, browser, cli, example):
    assert cli(*example.command, "--held-out", "ter", "-o", "out.de").status == 0
    scores = json.loads(Path("out.de.run/summary.json").read_bytes())["held_out"]["ter"]
    assert scores["better"] > 0
    assert "no evidence of a gain" in text_of(browse("out.de.run"), "figures")
    assert not browser.each(".good, .better", "e.className")


def test_search_finds_and_marks_systems_and_text(browse, browser, run):
    edits = [
        edit(2, " Bus", " Zug", 0, origins=["Tower-70B", "half"]),
        edit(13, " an", " ab", 0, origins=["Tower-70B"]),
    ]
    linked = {"edits": edits, "reranked": "Ｅİ Bus 😀 fuhr an", "output": "Ｅİ Zug 😀 fuhr ab"}
    apart = linked | {"edits": [edits[0], edits[1] | {"origins": ["other half"]}]}
    rewrite(run, linked, apart, {"reranked_from": ["tower <b>"]})
    browse(run, "sort=input")
    assert browser.each(".origin", "e.textContent")[:2] == ["Tower-70B", "candidates"]

    def search(text):
        browser.each("#search", "(e.focus(), e.select())")
        browser.send("Input.insertText", text=text)
        return browser.page()

    page = search("TOWER")
    assert (numbers(page), page.xpath("//mark/text()")) == ([1, 3], ["Tower", "tower"])
    assert line(page, 3, "Reranked from").text_content() == "tower <b>"
    assert numbers(search("half")) == []
    output = line(search("eİ zug 😀 f"), 1, "Output")
    assert output.xpath(".//mark/text()") == ["Ｅİ", " ", "Zug", " 😀 f"]
    assert output.text_content() == linked["output"]


def assert_fits_a_phone(browser):
    """Only a surprisal plot's words may scroll sideways."""
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert max(browser.each("body *:not(.words *)", "e.getBoundingClientRect().right")) <= 360


def test_surprisal_is_drawn_to_its_axis_and_the_page_fits_a_phone(browse, browser, evolved):
    source = {"words": ["one", MARKUP], "bits": [5.0, 17.5]}
    output = {"words": ["eins"] * 80, "bits": [10.0] * 80}
    rewrite(evolved, {"uniformity": {"source": source, "output": output}, "source": "x" * 300})
    page = browse(evolved, width=360)
    assert browser.each(".surprisal .legend", "e.textContent") == ["Source", "Output"]
    assert browser.each(".surprisal .axis", "e.textContent") == [
        "bits",
        "bits",
        "words, in reading order",
    ]
    assert page.xpath("//*[@class='ticks']/span/text()") == ["20", "10", "0"] * 2
    axis, *bars = browser.each(
        ".plot.source :is(.ticks, .bar)", "e.getBoundingClientRect().toJSON()"
    )
    assert [20 * bar["height"] / axis["height"] for bar in bars] == pytest.approx(source["bits"])
    assert {bar["bottom"] for bar in bars} == {axis["bottom"]}
    assert_fits_a_phone(browser)


def test_the_profile_is_sorted_and_leads_to_pairs_whose_errors_are_red(browse, browser, evolved):
    good = "😀 Er hat 12 Äpfel."

    def attacked(bad, kind=None):
        def error(at, old, new, gain):
            found = {"at": at, "old": old, "new": new, "gain": gain}
            return {"random": found, "worst": found}

        kinds = {"number": error(9, "12", "13", -0.02), "negation": error(9, "12", "keine", 0.01)}
        attack = {"success": bool(kind), "edited_words": 1, "profile": {"bleu": kinds}}
        attack |= dict.fromkeys(("labels", "confirmed"), [kind] if kind else [])
        attack["scores"] = {"bleu": {"good": 50, "bad": 51 if kind else 50}}
        edits = [edit(8, " 12", " keine", 0, effects={"bleu": 1})] if kind else []
        return {"reranked": good, "output": bad, "edits": edits, "attack": attack, "front": []}

    rewrite(evolved, attacked(good), attacked("😀 Er hat keine Äpfel.", "negation"))
    folder = RunFolder.read(evolved)
    settings = folder.manifest()["settings"] | {"pairs": "minimal", "held_out": None, "judge": None}
    folder.add_to_manifest(command="attack", roles=["bleu"], settings=settings)
    finish_attack(folder)
    browse(evolved, width=360)
    assert browser.each("#profile table:first-of-type .kind", "e.textContent") == [
        "negation",
        "number",
    ]
    assert colours(browser, "dd ins")[0] == "red"
    assert "green" not in colours(browser, "main *")
    assert_fits_a_phone(browser)
    for at, new, order in ((2, "keine", [2, 1]), (3, "13", [1, 2])):
        browser.each(f"#profile table:first-of-type tr:nth-child({at}) .kind", "e.click()")
        page = browser.page()
        assert numbers(page) == order
        assert browser.each(".after", "e.textContent") == [good.replace("12", new)] * 2
        assert line(page, 1, "Original").xpath("del/text()") == ["12"]
        assert 0 <= browser.each("article", "e.getBoundingClientRect().top")[0] < 450


@pytest.mark.parametrize("name", ["format1", "format2"])
@pytest.mark.parametrize("command", ["translate", "attack"])
def test_an_earlier_releases_folder_opens(browse, records, name, command):
    folder = shutil.copytree(Path(__file__).parents[1] / "released" / name / command, "old")
    page = browse(folder)
    assert f"(en-de) with ga-mt 0.{name[-1]}.0." in text_of(page, "method")
    for record in records(folder):
        [output] = page.xpath(f"//article[@data-segment={record['index'] + 1}]//*[@class='after']")
        assert output.text_content() == record["output"]
