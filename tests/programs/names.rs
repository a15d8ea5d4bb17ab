mod orchard {
    pub struct Press;

    impl Press {
        #[inline(never)]
        pub fn squeeze(&self, rounds: u64) -> u64 {
            let mut state = rounds;
            for round in 0..rounds {
                state = (state ^ (state >> 7)).wrapping_mul(2862933555777941757) ^ round;
            }
            state
        }
    }
}

fn main() {
    let rounds = if std::env::args().count() > 1 { 100_000 } else { 150_000_000 };
    println!("{}", orchard::Press.squeeze(rounds));
}
