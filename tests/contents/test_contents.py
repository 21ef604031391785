"""Types, owners and lost blocks of C and C++ programs that know their own answer."""
import pytest

from contents.inspection import Inspection, inspect, ready
from harness import memwatch, program, rounds


@pytest.fixture(scope="module")
def shop():
    return inspect(program("contents/shop"))


@pytest.fixture(scope="module")
def pointers():
    return inspect(program("contents/pointers"))


@pytest.fixture(scope="module")
def pools():
    return inspect(program("contents/pools"))


def amount(row):
    return row["bytes"], row["count"]


@pytest.mark.parametrize("name", ["baskets", "prices", "returns", "reviews", "parcels", "offers"])
def test_a_global_holds_what_was_allocated_for_it(shop, name):
    """Also `baskets`, which a stale word leads into, and `prices`, which an iterator does."""
    assert amount(shop.owners[name]) == (shop.said[name], shop.said[name + "_count"])
    assert shop.owners[name]["kind"] == "global"


@pytest.mark.parametrize("build", ["shop", "shop-stripped", "shop-no-rtti"])
def test_classes_and_containers_are_named(build):
    seen = inspect(program("contents/" + build))
    said, count = seen.said, seen.said["count"]
    counts = {name: row["count"] for name, row in seen.types.items()}
    assert counts["Basket"] == counts["store::Parcel"] == count
    assert counts["store::Label<std::string>"] == counts["Shipped[]"] == 1
    assert "Priced" not in counts  # A vector of them is no one of them.
    assert counts["std::unordered_map or set"] == count + 1
    assert counts["std::string"] == count
    assert counts["std::vector"] == count + 3
    assert amount(seen.types["std::map or set"]) == (said["prices"], count)
    assert amount(seen.types["std::list"]) == (said["returns"], count)
    assert seen.types["std::deque"]["bytes"] == said["arrivals"] + said["arrivals_at_start"]
    assert seen.heap["lost"] == 0


def test_a_path_leads_to_the_typical_block(shop, pointers):
    assert shop.owners["baskets"]["path"] == ["std::unordered_map or set", "Basket", "std::vector"]
    assert shop.owners["prices"]["path"] == ["std::map or set"]
    assert pointers.owners["history"]["path"] == ["40 B of pointers"]


@pytest.mark.parametrize("name", ["middles", "low_tags", "high_tags", "boxed", "last_words", "ends"])
def test_an_odd_pointer_holds_its_block(pointers, name):
    size, count = pointers.said[name], pointers.said["count"]
    assert amount(pointers.owners[name]) == (size * count, count)
    assert amount(pointers.types[f"{size} B of zeros"]) == (size * count, count)


def test_lost_rings_have_one_root_each(pointers):
    size, count = pointers.said["rings"], pointers.said["count"]
    assert (pointers.heap["lost"], pointers.heap["lost_count"]) == (3 * size * count, 3 * count)
    assert pointers.types[f"{size} B of pointers"]["lost_root_count"] == count


def test_shared_blocks_have_a_row_that_names_both(pointers):
    [row] = [row for name, row in pointers.owners.items() if "by_id" in name or "by_name" in name]
    assert set(row["name"].split(" and ")) == {"by_id", "by_name"}
    assert row["bytes"] == pointers.said["shared"] * pointers.said["count"]


def test_a_thread_or_a_stale_word_that_points_into_a_global_takes_no_share(pointers):
    assert pointers.owners["history"]["count"] == pointers.said["chain_count"]


def test_a_frame_holds_its_own(pointers):
    rows = [row for name, row in pointers.owners.items() if "serve" in name.split()]
    assert {row["kind"] for row in rows} == {"stack"}
    assert sum(row["count"] for row in rows) == pointers.said["count"]


@pytest.mark.parametrize("name", ["top_pool", "cache_pool", "query_pool"])
def test_blocks_that_many_globals_lead_to_go_to_the_nearest(pools, name):
    assert pools.owners[name + " and others"]["bytes"] == pools.said[name]


def test_the_frame_in_which_a_thread_waits_takes_no_share(pools):
    assert pools.owners["main"]["bytes"] == pools.said["request"]


def test_a_huge_block_that_was_never_written_does_not_hide_the_other_owners():
    with ready(program("contents/pools")) as (pid, _):
        text = memwatch("inspect", pid).stdout
    assert "reservation" in text and "cache_pool and others" in text, text


def test_the_end_of_a_sparse_block_is_read(pointers):
    assert amount(pointers.owners["reserve"]) == (pointers.said["reserve"], 2)


def test_the_programs_data_is_shown_only_on_request():
    with ready(program("contents/pointers")) as (pid, said):
        for form in ("text", "json", "tsv", "html"):
            done = memwatch("inspect", "-f", form, pid)
            assert "reserve" in done.stdout and "swordfish" not in done.stdout + done.stderr
        shown = Inspection(pid, said, "--show-contents")
    assert "the password is swordfish" in shown.types[f"{said['notes']} B of text"]["sample"]


def test_a_busy_servers_structures_stay_apart():
    """Its blocks are reused all the time, so they are full of words that lead to the other's."""
    with ready(program("contents/churn")) as (pid, said):
        for _ in range(rounds(10, 2)):
            seen = Inspection(pid, said)
            two = seen.owners["visits"]["bytes"] + seen.owners["pages"]["bytes"]
            assert two > 0.95 * seen.heap["in_use"], seen.heap["owners"][:5]
            assert seen.owners["visits"]["count"] == pytest.approx(3 * said["count"], rel=0.02)
            assert seen.heap["lost"] == 0
