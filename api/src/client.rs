//! The Rust client. An application that needs nothing else should depend on [`pawl_client`].

pub use pawl_client::{Builder, Client, Error};

// The client checks calls against its own copies of these limits, to do without the protocol.
const _: () = {
    assert!(pawl_client::MAX_COUNT == pawl_protocol::settings::MAX_COUNT);
    assert!(pawl_client::MAX_KEY_BYTES == pawl_protocol::MAX_KEY_BYTES);
};
