//! Given `INDEX KEYS`, looks up each line of `KEYS` once, and prints the nanoseconds of each.

use std::{env, fs, hint::black_box, time::Instant};

use anyhow::{Result, bail};
use sparse_index_partitions::PartitionIndex;

fn main() -> Result<()> {
    let [_, index, keys, ..] = &Vec::from_iter(env::args_os())[..] else {
        bail!("give a partition index and a file of keys");
    };
    let index = PartitionIndex::open(index.as_ref())?;
    let mut times = Vec::new();
    for key in fs::read_to_string(keys)?.lines() {
        let started = Instant::now();
        black_box(index.lookup([key])?);
        times.push(started.elapsed().as_nanos().to_string());
    }
    println!("{}", times.join("\n"));
    Ok(())
}
