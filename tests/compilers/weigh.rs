//! The same function as in weigh.c. Its arithmetic and indexing leave calls to Rust's panics in the IR.
#![no_std]
const WEIGHTS: [u8; 4] = [3, 5, 7, 11];

#[no_mangle]
pub fn weigh(bytes: &[u8], negate: bool) -> i32 {
    let (mut sum, mut i) = (2i32, 0);
    while i < bytes.len() {
        sum += bytes[i] as i32 * WEIGHTS[i % 4] as i32;
        i += 1;
    }
    if negate { -sum } else { sum.count_ones() as i32 + 1 }
}
