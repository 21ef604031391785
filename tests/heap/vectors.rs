//! Counts what Rust's allocator is asked for while one function runs.
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static TOTAL: AtomicUsize = AtomicUsize::new(0);
static COUNT: AtomicUsize = AtomicUsize::new(0);

struct Counting;

fn note(size: usize) {
    TOTAL.fetch_add(size, Relaxed);
    COUNT.fetch_add(1, Relaxed);
}

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size());
        System.alloc(layout)
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        System.dealloc(block, layout)
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(size);
        System.realloc(block, layout, size)
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[no_mangle]
#[inline(never)]
pub fn counted(rows: usize) -> usize {
    let mut names = Vec::new();
    for row in 0..rows {
        names.push(format!("row {}", row));
    }
    names.iter().map(String::len).sum()
}

fn main() {
    let rows = 5000 + std::env::args().count();
    let before = (TOTAL.load(Relaxed), COUNT.load(Relaxed));
    let length = counted(rows);
    let after = (TOTAL.load(Relaxed), COUNT.load(Relaxed));
    println!("total {}\ncount {}\nlength {}", after.0 - before.0, after.1 - before.1, length);
}
