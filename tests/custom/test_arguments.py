"""An argument is read where it really is, or not at all."""
import pytest

from harness import AARCH64, memwatch, need, run, trace
from named import assert_exact, count_of, custom, probes

ONE_TO_TEN = {n: 1 for n in range(1, 11)}
RUST = """
use std::ptr::NonNull;
#[inline(never)] #[no_mangle]
pub fn obtain(size: usize) -> Option<NonNull<u8>> { NonNull::new(vec![0u8; size].leak().as_mut_ptr()) }
fn main() { for size in std::env::args().count()..=10 { println!("{:?}", obtain(size)); } }
"""
FORTRAN = """
subroutine note(n)
  integer :: n
  print *, n
end
call note(7)
end
"""


@pytest.mark.parametrize("build", ["O2", "O0", "type_units"])
def test_after_types_that_are_passed_unlike_their_size(build):
    report, done = trace("--alloc", "obtain_*@size=size", "--probe", "give_*@n=n", custom("shapes." + build))
    assert_exact(report, done.stdout, ("total",))
    assert [values["n"] for _, values in probes(report).values()] == [ONE_TO_TEN] * 3


def test_where_the_compiler_has_put_them():
    report, done = trace("--alloc", "obtain_*@size=size", custom("moved.O2"))
    assert_exact(report, done.stdout, ("total",))


def test_after_a_transparent_union():
    report, _ = trace("--probe", "obtain_after_union@n=size", custom("moved.O0"))
    assert probes(report)["obtain_after_union"][1]["n"] == ONE_TO_TEN


def test_a_width_narrows_an_argument_that_became_a_constant():
    report, _ = trace("--probe", "note_constant@all=constant,low=constant:u8,signed=constant:i8",
                      custom("moved.O2"))
    [(_, values)] = probes(report).values()
    assert values == {"all": {0x1fe: 10}, "low": {0xfe: 10}, "signed": {-2: 10}}


def test_more_on_the_stack_than_a_hook_would_copy():
    """aarch64 passes a pointer to a large structure, so there the function can be hooked."""
    report, done = trace("--alloc", "variadic_after_huge@size=1", custom("moved.O2"),
                         status=0 if AARCH64 else 125)
    assert "count 30" in done.stdout
    assert count_of(report) == (1 if AARCH64 else 0)
    assert ("too much of the stack" in done.stderr) == (not AARCH64)


def compiled(folder, name, text, compiler, *flags):
    (folder / name).write_text(text)
    done = run(need(compiler), "-g", *flags, "-o", folder / "program", folder / name)
    assert done.returncode == 0, done.stderr
    return folder / "program"


def test_a_rust_enum_may_be_an_address(tmp_path):
    report, _ = trace("--alloc", "obtain@size=size", compiled(tmp_path, "a.rs", RUST, "rustc", "-Copt-level=1"))
    assert (count_of(report), report["totals"]["custom"]["total"]) == (10, 55)


def test_a_fortran_reference_is_not_taken_for_its_value(tmp_path):
    done = memwatch("--probe", "note_@n=n", compiled(tmp_path, "a.f90", FORTRAN, "gfortran"))
    assert done.returncode == 125 and "does not say where 'n' is on entry; write argN" in done.stderr
