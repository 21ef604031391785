// Holds 100 KB in a thread-local and 200 KB in a member of a static, until its input ends.
use std::cell::RefCell;
use std::sync::Mutex;

struct Journal {
    opened: Mutex<u64>,
    lines: Mutex<Vec<u8>>,
}

static JOURNAL: Journal = Journal { opened: Mutex::new(0), lines: Mutex::new(Vec::new()) };
thread_local!(static SCRATCH: RefCell<Vec<u8>> = RefCell::new(Vec::new()));

fn main() {
    SCRATCH.with(|scratch| scratch.borrow_mut().resize(100_000, 1));
    JOURNAL.lines.lock().unwrap().resize(200_000, 1);
    *JOURNAL.opened.lock().unwrap() += 1;
    println!("done");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
