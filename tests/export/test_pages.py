"""The web page and the two pictures, in Chromium."""
import re
from xml.etree import ElementTree

import pytest

from browser import browser  # noqa: F401
from harness import wait_until
from sources import ESCAPED, HOSTILE, empty, holder, hostile, speedscope  # noqa: F401


@pytest.fixture(autouse=True)
def no_complaints(browser):
    """Among them would be script errors, and anything that a page tried to fetch."""
    yield
    assert browser.complaints() == []
    assert browser.evaluate("window.harmed") is None


def width(browser, function):
    return browser.one("#flame button", function).rect["width"]


def site_names(browser):
    return [re.search(r"grow_cache|build_index|use_scratch|$", text)[0]
            for text in browser.texts("#sites td.name")]


def test_the_flame_graph_is_to_scale_and_zooms(browser, holder):
    browser.open(holder.export("run.html"))
    share = holder.truth["cache_peak"] / holder.truth["index_peak"]
    assert width(browser, "grow_cache") / width(browser, "build_index") == pytest.approx(share, 0.01)
    browser.one("#flame button", "grow_cache").click()
    assert width(browser, "grow_cache") == width(browser, "all")
    assert "build_index" not in browser.texts("#flame button")
    browser.one("#flame button", "all").click()
    assert width(browser, "grow_cache") < width(browser, "build_index")


def test_search_marks_frames_and_narrows_the_sites(browser, holder):
    browser.open(holder.export("run.html"))
    browser.one("#search").send_keys("GROW_c")
    truth = holder.truth
    share = 100 * truth["cache_peak"] / (truth["cache_peak"] + truth["index_peak"])
    assert browser.texts("#flame .match") == ["grow_cache"]
    assert f"({share:.1f}%) match" in browser.one("#matched").text
    assert site_names(browser) == ["grow_cache"]


def test_tables_sort_and_open_stacks(browser, holder):
    browser.open(holder.export("run.html"))
    assert site_names(browser)[:2] == ["build_index", "grow_cache"]
    browser.one("#sites th button", "Allocations").click()
    assert site_names(browser)[:3] == ["use_scratch", "grow_cache", "build_index"]
    assert f"{holder.truth['scratch_count']:,}" in browser.texts("#sites tbody tr:first-child td")
    browser.one("#sites th button", "Allocations").click()
    assert site_names(browser)[-1] == "use_scratch"
    browser.all("#sites tbody tr")[-1].click()
    assert re.search(r"use_scratch \S*holder\.c:\d+.*main", browser.one("tr.stack").text, re.S)


def test_moment_metric_and_direction_switch(browser, holder):
    browser.open(holder.export("run.html"))
    browser.one("#moments button", "At the end").click()
    assert "build_index" not in browser.texts("#flame button")
    assert site_names(browser)[0] == "grow_cache"
    browser.one("#invert").click()
    labels = browser.texts("#flame button")
    assert labels.index("grow_cache") < labels.index("main")
    browser.one("#metrics button", "rss").click()
    assert browser.texts("#moments button") == ["At the peak", "At the end"]
    assert [picture.get_attribute("data-metric") for picture in browser.all("#timeline svg")
            if picture.is_displayed()] == ["rss"]
    browser.one("#metrics button", "pss").click()
    assert not browser.one("#sites").is_displayed()


def test_the_timeline_tells_the_figure_under_the_pointer(browser, hostile):
    browser.open(hostile.export("log.html"))
    browser.actions().move_to_element(browser.one("#timeline svg:not(.hidden) .plot")).perform()
    assert re.fullmatch(r"[\d.]+ MiB at event \d+", browser.one("#readout").text)


def test_hostile_names_stay_text_in_the_page(browser, hostile):
    browser.open(hostile.export("log.html"))
    titles = browser.evaluate("[...document.querySelectorAll('#flame button')].map((e) => e.title)")
    assert {title.split("\n")[0] for title in titles} == {*HOSTILE, ESCAPED, "main", "all"}
    for row in browser.all("#sites tbody tr"):
        row.click()
    assert all(name in "".join(browser.texts("tr.stack")) for name in HOSTILE)
    assert "</title><script>" in browser.one("#subject").text
    assert len(browser.all("script")) == 2 and not browser.all("img, b")


@pytest.mark.parametrize("name", ["log.svg", "log.timeline.svg"])
def test_hostile_names_stay_text_in_pictures(browser, hostile, name):
    path = hostile.export(name)
    ElementTree.parse(path)
    browser.open(path)
    assert browser.evaluate("document.documentElement.tagName") == "svg"
    assert not browser.all("script, img, b, parsererror")
    assert "window.harmed" in "".join(browser.texts("text"))


def frames(browser):
    return browser.evaluate("""Object.fromEntries([...document.querySelectorAll('.frame')].map(
        (g) => [g.firstChild.textContent.split('\\n')[0], g.querySelector('rect').getBBox()]))""")


def test_the_still_flame_graph_is_to_scale(browser, holder):
    browser.open(holder.export("run.svg"))
    boxes = frames(browser)
    assert boxes["grow_cache"]["width"] / boxes["build_index"]["width"] == pytest.approx(
        holder.truth["cache_peak"] / holder.truth["index_peak"], 0.01)
    assert 0 < boxes["main"]["y"] < boxes["grow_cache"]["y"] == boxes["build_index"]["y"]


def test_labels_stay_inside_their_frames(browser, hostile):
    browser.open(hostile.export("log.svg"))
    spare = browser.evaluate("""[...document.querySelectorAll('.frame text')].map(
        (text) => text.previousSibling.getBBox().width - text.getBBox().width)""")
    assert len(spare) > len(HOSTILE) and min(spare) > 0


def curve_heights(browser):
    return browser.evaluate("""Object.fromEntries([...document.querySelectorAll('.curve')].map(
        (g) => [g.firstChild.textContent, g.querySelector('.area').getBBox().height]))""")


def test_the_timeline_draws_the_total_and_the_top_sites(browser, holder):
    browser.open(holder.export("run.timeline.svg"))
    heights, truth = curve_heights(browser), holder.truth
    scale = (truth["cache_peak"] + truth["index_peak"]) / heights["heap in all"]
    for function, fact in [("grow_cache", "cache_end"), ("build_index", "index_peak")]:
        [height] = [height for title, height in heights.items() if function in title]
        assert height * scale == pytest.approx(truth[fact], 0.01)
    assert any(title.startswith("rss in all") for title in heights)


def test_the_timeline_by_size_draws_the_top_sizes(browser, holder):
    browser.open(holder.export("size.timeline.svg", "--by", "size"))
    heights, truth = curve_heights(browser), holder.truth
    ratio = heights[f"{truth['cache_size']:,} B"] / heights[f"{truth['index_size']:,} B"]
    assert ratio == pytest.approx(truth["cache_end"] / truth["index_peak"], 0.01)


@pytest.mark.parametrize("name", ["none.html", "none.svg", "none.timeline.svg"])
def test_a_run_with_no_events_still_draws(browser, empty, name):
    path = empty.export(name)
    browser.open(path)
    assert "0 B" in "".join(browser.texts("text, strong"))
    assert not re.search(r"\b(nan|inf)\b", path.read_text())


def test_speedscope_itself_opens_the_file(browser, holder, speedscope):
    browser.open(speedscope / "index.html")
    [chooser] = wait_until(lambda: browser.all("input[type=file]"), "speedscope")
    chooser.send_keys(str(holder.export("run.speedscope.json")))
    wait_until(lambda: "heap at the peak" in browser.one("body").text, "the profile")
    browser.actions().send_keys("3").perform()
    wait_until(lambda: "build_index" in browser.one("body").text, "the table of functions")
    browser.complaints()  # Not ours.
