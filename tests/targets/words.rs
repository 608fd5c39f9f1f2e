// Sorts, hashes and formats on two threads that pass their results through a channel.
use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc;
use std::thread;

fn count(seed: u64) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for number in 0..20_000u64 {
        let word = format!("{:x}", number.wrapping_mul(seed) % 4999);
        *counts.entry(word).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::spawn(move || (1..).try_for_each(|seed| sender.send(count(seed))));
    println!("ready");
    for counts in receiver {
        let sorted: BTreeMap<_, _> = counts.into_iter().collect();
        assert!(!sorted.is_empty());
    }
}
