"""An inspection's page, in Chromium."""
from inspecting import SECRET, open_shop, output  # noqa: F401

from browser import browser  # noqa: F401


def test_the_page_has_the_findings_the_owners_the_types_and_a_flame_graph(browser, open_shop, tmp_path):
    output("inspect", "--show-contents", "-o", tmp_path / "r.html", open_shop("gtl").pid)
    browser.open(tmp_path / "r.html")
    assert "type Order" in browser.texts("#findings li")[0]
    assert browser.texts("#contents dt") == ["Heap", "Lost", "Slack"]
    assert [name.split()[0].split(".")[0] for name in browser.texts("#owners td.name")[:3]] == [
        "recent_pages", "customers", "[lost]"]
    browser.one("#types th button", "Lost").click()
    assert browser.texts("#types td.name")[1] == "Order"
    assert any(SECRET in sample for sample in browser.texts("#types td.text"))
    cache, lost = (browser.one("#flame button", name).rect for name in ("recent_pages", "[lost]"))
    assert cache["width"] > 5 * lost["width"] > 0 and cache["y"] == lost["y"]
    assert not browser.one("#timeline").is_displayed() and browser.complaints() == []
