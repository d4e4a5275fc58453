//! Lists of integers, of which every block is made.
//!
//! A list loses its least value and its common factor, so that times in whole seconds cost no more
//! than seconds. Its bytes are then split by significance, and each plane is compressed by itself.

use std::io;

use serde::{Deserialize, Serialize};

use crate::packing::unpack_up_to;

/// Below this, a frame's header outweighs what it saves.
const MIN_BYTES_TO_COMPRESS: usize = 32;
const LEVEL: i32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<Plane> {
    length: usize,
    base: i64,
    unit: u64,
    /// The least significant first. One of `length` bytes is not compressed.
    planes: Vec<Plane>,
}

/// Makes blocks. It keeps a compressor's memory between them.
pub struct Encoder(zstd::bulk::Compressor<'static>);

impl Encoder {
    /// Fails only without memory.
    pub fn new() -> io::Result<Encoder> {
        zstd::bulk::Compressor::new(LEVEL).map(Encoder)
    }

    pub(super) fn block<const N: usize>(&mut self, lists: [Vec<i64>; N]) -> io::Result<Vec<u8>> {
        let stored: Vec<_> = lists.into_iter().map(|it| self.list(it)).collect::<Result<_, _>>()?;
        postcard::to_stdvec(&stored).map_err(io::Error::other)
    }

    fn list(&mut self, list: Vec<i64>) -> io::Result<Stored<Vec<u8>>> {
        let base = list.iter().copied().min().unwrap_or(0);
        let mut offsets = Vec::from_iter(list.into_iter().map(|it| it.abs_diff(base)));
        let unit = common_factor(&offsets);
        if unit > 1 {
            offsets.iter_mut().for_each(|offset| *offset /= unit);
        }
        let bits = u64::BITS - offsets.iter().fold(0, |all, it| all | it).leading_zeros();
        let planes = (0..bits).step_by(8).map(|shift| {
            let plane = Vec::from_iter(offsets.iter().map(|offset| (offset >> shift) as u8));
            if plane.len() < MIN_BYTES_TO_COMPRESS {
                return Ok(plane);
            }
            let packed = self.0.compress(&plane)?;
            Ok(if packed.len() < plane.len() { packed } else { plane })
        });
        Ok(Stored { length: offsets.len(), base, unit, planes: planes.collect::<io::Result<_>>()? })
    }
}

fn common_factor(numbers: &[u64]) -> u64 {
    let mut factor = 0;
    for mut other in numbers.iter().copied() {
        while factor != 0 {
            (other, factor) = (factor, other % factor);
        }
        factor = other;
        if factor == 1 {
            break;
        }
    }
    factor
}

/// A list in memory. Each number is in two halves, since most lists need only the lower.
#[derive(Debug)]
pub struct Numbers {
    base: i64,
    unit: i64,
    low: Vec<u32>,
    high: Vec<u32>,
}

impl Numbers {
    /// The lists of a block.
    pub(super) fn decode(block: &[u8]) -> io::Result<Vec<Numbers>> {
        let lists: Vec<Stored<&[u8]>> = postcard::from_bytes(block).map_err(io::Error::other)?;
        let decode = |Stored { length, base, unit, planes }: Stored<&[u8]>| {
            let (low, high) = (vec![0; length], vec![0; if planes.len() > 4 { length } else { 0 }]);
            let mut numbers = Numbers { base, unit: unit.cast_signed(), low, high };
            for (at, plane) in planes.into_iter().enumerate() {
                let unpacked = (plane.len() != length).then(|| unpack_up_to(plane, length));
                let unpacked = unpacked.transpose()?;
                let half = if at < 4 { &mut numbers.low } else { &mut numbers.high };
                for (number, &byte) in half.iter_mut().zip(unpacked.as_deref().unwrap_or(plane)) {
                    *number |= u32::from(byte) << (at % 4 * 8);
                }
            }
            Ok(numbers)
        };
        lists.into_iter().map(decode).collect()
    }

    #[inline(always)]
    pub(crate) fn get(&self, at: usize) -> i64 {
        self.view().get(at)
    }

    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_> {
        View { base: self.base, unit: self.unit, low: &self.low, high: &self.high }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = i64> {
        (0..self.low.len()).map(|at| self.get(at))
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Numbers>() + size_of_val(&*self.low) + size_of_val(&*self.high)
    }
}

/// [`Numbers`] by value, so that a loop keeps them in registers.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    base: i64,
    unit: i64,
    low: &'a [u32],
    high: &'a [u32],
}

impl View<'_> {
    #[inline(always)]
    pub fn get(self, at: usize) -> i64 {
        let high = self.high.get(at).map_or(0, |&high| i64::from(high) << 32);
        self.base.wrapping_add(self.unit.wrapping_mul(high | i64::from(self.low[at])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_list_reads_back() {
        let (mut random, mut encoder) = (fastrand::Rng::with_seed(1), Encoder::new().unwrap());
        for _ in 0..300 {
            let (shift, unit) = (random.u32(..64), random.choice([1, 1_000_000]).unwrap());
            let mut list = Vec::from_iter(
                (0..random.usize(..200)).map(|_| (random.i64(..) >> shift).wrapping_mul(unit)),
            );
            list.extend(random.bool().then_some([i64::MIN, i64::MAX]).into_iter().flatten());
            let block = encoder.block([list.clone(), vec![7; 50]]).unwrap();
            let read = Numbers::decode(&block).unwrap();
            assert_eq!(Vec::from_iter(read[0].iter()), list);
            assert_eq!(Vec::from_iter(read[1].iter()), [7; 50]);
        }
    }
}
