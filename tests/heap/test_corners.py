"""Unusual stacks, threads and signals under the agent."""
from harness import PATIENCE, PIPES, facts, functions, hear, held, program, trace, warning_kinds

CORNERS = program("heap/corners")
POOL = ("--alloc", "pool_get@size=arg1")


def test_no_call_is_lost_when_the_signal_stack_is_inside_the_main_one():
    report, done = trace(*POOL, "--", CORNERS, "inner-signal-stack")
    assert report["totals"]["custom"]["total"] == 8 * facts(done.stdout)["calls"]


def test_calls_count_after_handlers_have_jumped_out_of_the_agent():
    report, _ = trace(*POOL, "--", CORNERS, "jumps")
    assert held(report, "custom", "after_the_jumps", "total") == 8000


def test_false_sharing_in_a_live_program():
    options = (*POOL, "--reset", "neighbours", "--", CORNERS, "neighbours")
    report, _ = trace("--false-sharing", *options)
    [warning] = [warning for warning in report["warnings"] if warning["kind"] == "false-sharing"]
    assert "share_a_line" in functions(warning)
    assert "false-sharing" not in warning_kinds(trace(*options)[0])


def test_a_filter_on_one_thread_keeps_the_agent_out(spawn):
    target = spawn([CORNERS, "one-sandboxed"], **PIPES)
    report, _ = trace("--heap", "--duration", "100ms", "-p", hear(target, "pid"))
    assert "heap" not in report["totals"]
    assert any("seccomp" in warning["text"] for warning in report["warnings"])
    target.stdin.close()
    assert target.wait(PATIENCE) == 0
