"""Java's frames in the versions whose layouts differ."""
import pytest
import shapes
from harness import runtime


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return shapes.build(runtime("java11", "javac"), tmp_path_factory.mktemp("java"))


# Every tier has interpreted frames too, around the calls that are compiled.
@pytest.mark.parametrize("version, tier", [("java11", "interpreter"), ("java11", "c2"), ("java21", "c2"),
                                           ("java23", "c1"), ("java25", "c2")])
def test_stacks_are_the_jvms_own(built, version, tier):
    shapes.check_tier(runtime(version, "java"), built, tier)


@pytest.mark.parametrize("version, tier", [("java21", "interpreter"), ("java25", "c1")])
def test_virtual_threads(built, version, tier):
    report, done = shapes.trace_shapes(runtime(version, "java"), built, shapes.TIERS[tier], "virtual")
    printed = shapes.printed_stacks(done.stderr)
    for metric in shapes.TAKERS:
        traced = shapes.traced_stacks(report, metric)
        assert sum(traced.values()) == sum(printed.values())
        for stack in traced:
            # The JVM leaves out the carrier's frames, and memwatch those that are still in the Java heap.
            assert any(stack[:len(true)] == true[:len(stack)] for true in printed), stack
            assert len(stack) >= 2
            if stack[1][0] != "Shapes.resumed":
                assert stack[-1][0] == "java.util.concurrent.ForkJoinWorkerThread.run"


def test_foreign_functions(built):
    shapes.javac(runtime("java25", "javac"), built, shapes.HERE / "Foreign.java")
    flags = ["--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1", "-Xbatch", "-DwarmUp=1000"]
    report, done = shapes.trace_shapes(runtime("java25", "java"), built, flags, "foreign")
    shapes.assert_same_stacks(report, done.stderr)
    shapes.assert_reaches_the_thread_start(report)
