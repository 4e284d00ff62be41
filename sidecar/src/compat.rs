//! Names from earlier releases. Nothing in Pawl uses them.

/// The earlier name of [`Servers`](crate::Servers).
#[deprecated(note = "use `Servers`")]
pub type Doors = crate::server::Servers;

/// The earlier name of [`IdService`](crate::IdService).
#[deprecated(note = "use `IdService`")]
pub type Allocator = crate::ids::IdService;
