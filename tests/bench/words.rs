//! Counts made-up words for three seconds, through many layers of inlined calls.
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

fn main() {
    let start = Instant::now();
    let mut distinct: usize = 0;
    while start.elapsed().as_secs() < 3 {
        let mut counts: HashMap<String, u64> = HashMap::new();
        for word in (0..20_000u64).map(|n| format!("{:x}", n * n % 5003)) {
            *counts.entry(word).or_default() += 1;
        }
        distinct += counts.into_iter().collect::<BTreeMap<_, _>>().len();
    }
    println!("{distinct}");
}
