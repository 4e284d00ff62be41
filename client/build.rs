//! Compiles the messages and client stubs of `pawl.v1`, with no `protoc`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["pawl/v1/ids.proto", "pawl/v1/sequences.proto"], ["proto"])?;
    let generator = tonic_prost_build::configure().build_server(false).bytes(".").btree_map(".");
    Ok(generator.compile_fds(files)?)
}
