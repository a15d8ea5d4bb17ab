// Two threads meet after each round, nearly all of which is spent in `longer`.
use std::sync::{Arc, Barrier};

macro_rules! stage {
    ($name:ident, $steps:expr) => {
        #[inline(never)]
        fn $name(mut state: u64) -> u64 {
            for step in 0..$steps {
                state = (state ^ (state >> 7)).wrapping_mul(2862933555777941757) ^ step;
            }
            state
        }
    };
}
stage!(longer, 18_000_000);
stage!(shorter, 100_000);

fn rounds(barrier: &Barrier, stage: fn(u64) -> u64) -> u64 {
    (0..60).fold(1, |state, _| {
        let next = stage(state);
        barrier.wait();
        next
    })
}

fn main() {
    let barrier = Arc::new(Barrier::new(2));
    let shared = Arc::clone(&barrier);
    let other = std::thread::spawn(move || rounds(&shared, longer));
    println!("{}", rounds(&barrier, shorter) ^ other.join().unwrap());
}
