// Blocks that one thread allocates and another frees, vectors that move, a panic, and a child.
use std::collections::BTreeMap;
use std::{panic, process::Command, sync::mpsc, thread};

fn produce(seed: usize, out: mpsc::SyncSender<Vec<usize>>) {
    let mut log = Vec::new();
    for i in 0..50_000 {
        let block = vec![i; (i * 31 + seed) % 200];
        log.extend(block.iter().take(20).copied());
        out.send(block).unwrap();
    }
    out.send(log).unwrap();
}

fn main() {
    let (sender, receiver) = mpsc::sync_channel(1000);
    for seed in 0..4 {
        let out = sender.clone();
        thread::spawn(move || produce(seed, out));
    }
    drop(sender);
    let mut sums = BTreeMap::new();
    for block in receiver {
        *sums.entry(block.len() % 7).or_insert(0) += block.iter().sum::<usize>();
    }
    println!("{:?}", sums);
    panic::set_hook(Box::new(|_| {}));
    println!("{}", thread::spawn(|| panic!()).join().is_err());
    println!("{:?}", Command::new("sh").args(["-c", "exit 7"]).status());
    println!("done");
}
