//! libFuzzer's way in to [`pawl_fuzz::table`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| pawl_fuzz::table(input));
