import html
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

import lossgauge
from lossgauge.render.verdict import answer, segment_findings
from lossgauge.render.view import View

MANY = {f"m{index}": column for index, column in enumerate(["poor", "halved", "patchy", "good"])}


@pytest.mark.parametrize(
    ("models", "options", "said"),
    [
        (["poor", "good"], {"baseline": "poor"}, ["good is better than poor", " agrees"]),
        (["poor", "good"], {"baseline": "good"}, ["good is better than poor", "interval of -"]),
        (["near", "good"], {"baseline": "good"}, ["is clearly better", "chance could explain"]),
        (
            ["poor", "halved"],
            {"baseline": "halved"},
            ["poor is better than", "disagrees", "above what halved"],
        ),
        (["poor", "good"], {}, ["deviance of good is", "was not tested"]),
        ({"a": "good", "b": "good"}, {"baseline": "a"}, ["Neither a nor b is better"]),
        ("good", {}, ["nothing is compared"]),
        (MANY, {"baseline": "m0"}, ["m3 is better than m0", "3 challengers", "not tested against"]),
        (["poor", "good"], {"metrics": "top_bucket_lift"}, ["top lift of good is", "higher"]),
        (["poor", "good"], {"metrics": "lift_curve"}, ["none is called better"]),
        ("good", {"metrics": "ordered_gini", "actual": "none"}, ["there are no losses"]),
        (
            ["poor", "good"],
            {"baseline": "poor", "where": "postcode == 1"},
            ["too few or too volatile", "only the rows where postcode == 1"],
        ),
    ],
)
def test_answer_claims_only_what_was_tested(score, models, options, said):
    words = " ".join(answer(View(score(models, **options))))
    for phrase in said:
        assert phrase in words
    assert ("which is beyond chance" in words) == ("is better than" in said[0])


def test_findings_name_the_level_where_a_model_fails(score):
    view = View(score(["good", "patchy"], baseline="good", by="zone"))
    comparison, good, patchy = segment_findings(view, "zone")
    assert comparison.endswith("in no level, and worse in 1 level (<b>x</b>).")
    assert "within chance of 1 in every level" in good
    assert patchy.endswith("too little in 1 level (<b>x</b>).")


@pytest.mark.filterwarnings("error")
def test_page_without_any_loss(score):
    options = {"baseline": "poor", "premium": "premium", "by": "zone"}
    page = score(["poor", "good"], actual="none", **options).to_html()
    assert "undefined: there are no losses" in page
    assert not re.search(r"\b(nan|None|is better than)\b", page)


def test_printed_call_repeats_the_report(score, book):
    report = score("good", metrics="mean_absolute_error", by=[("zone", "good:0.2")], where="good<1")
    call = html.unescape(re.search("<pre>(.*)</pre>", report.to_html(), re.DOTALL)[1])
    assert eval(call, {"lossgauge": lossgauge, "data": book}).metrics == report.metrics


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    page, file, seen = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))  # such as a blocked request

    def opened(report):
        report.to_html(file)
        page.goto(file.as_uri())
        return page

    yield opened
    page.close()
    assert seen == [file.as_uri()]


def test_page_in_a_browser(report, show):
    page = show(report)
    assert page.inner_text("#answer").startswith("<b>new</b> is better than _old $\\oops$")
    assert page.locator("b, script").count() == 0
    assert page.locator("svg:visible").count() == 6
    assert page.locator("svg text", has_text="<b>x</b>").count() == 1
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 670, "height": 1000})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 670
    assert page.pdf().startswith(b"%PDF")


def test_a_thousand_levels(score, show):
    page = show(score(["poor", "good"], baseline="poor", by="postcode"))
    assert page.evaluate("document.body.scrollHeight") < 9000
    page.click("text=Show 1,000 levels")
    assert page.locator("details[open] tbody tr").count() == 2000
    assert page.evaluate("document.body.scrollHeight") < 10_000


def test_notebook_table_escapes_names(report):
    assert "&lt;b&gt;new" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
