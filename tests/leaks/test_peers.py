"""--leaks beside memcheck and LeakSanitizer, with the reason for each difference."""
import pytest
from harness import run
from leaks.fates import said, workload
from leaks.peers import by_lsan, by_memcheck, by_memwatch, real_commands


def held_by(*sites):
    fates = said(run(workload("shapes")).stdout)
    return sum(fates[site].held + fates[site].lost for site in sites)


def test_shapes_beside_memcheck():
    direct, indirect = by_memwatch(workload("shapes"))
    # It takes no pointer with a tag in its top bits, none in read-only memory, and none of epoll's.
    more = held_by("by_tag", "in_sealed", "in_epoll")
    assert by_memcheck(workload("shapes")) == (direct + more, indirect)


def test_shapes_beside_leak_sanitizer():
    direct, indirect = by_memwatch(workload("shapes"))
    # As memcheck; nor does it look into what the program has mapped for itself.
    more = held_by("by_tag", "in_epoll", "in_mapping", "in_sealed")
    assert by_lsan(workload("shapes")) == (direct + more, indirect)


@pytest.mark.parametrize("scene", ["deep_exit", "cleaned", "threads", "stack_in_heap"])
def test_endings_beside_leak_sanitizer(scene):
    assert by_lsan(workload("endings"), scene) == by_memwatch(workload("endings"), scene)


def test_ended_threads_beside_leak_sanitizer():
    command = workload("endings"), "ended_threads"
    direct, indirect = by_memwatch(*command)
    # It forgets a thread at its end, though a join could still fetch the result.
    assert by_lsan(*command) == (direct + said(run(*command).stdout)["result_of_unjoined"].held,
                                 indirect)


@pytest.mark.parametrize("name", ["git", "sqlite3", "python3"])
def test_real_programs_beside_leak_sanitizer(name, tmp_path):
    command = real_commands(tmp_path)[name]
    assert by_lsan(*command) == by_memwatch(*command)
