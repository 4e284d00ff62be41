//! `pawl import leaf` and `pawl export leaf`: moving segment tags from Meituan's Leaf, and back.

pub mod export;
pub mod import;
mod number;
mod read;
