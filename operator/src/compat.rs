//! Names from earlier releases. Nothing in Pawl uses them.

pub mod in_arbiter {
    use crate::arbiter::{ArbiterSetStatus, ArbiterStatus, MemberStatus};

    /// The earlier name of [`ArbiterStatus`].
    #[deprecated(note = "use `ArbiterStatus`")]
    pub type Outlook = ArbiterStatus;

    /// The earlier name of [`ArbiterSetStatus`].
    #[deprecated(note = "use `ArbiterSetStatus`")]
    pub type SetOutlook = ArbiterSetStatus;

    /// The earlier name of [`MemberStatus`].
    #[deprecated(note = "use `MemberStatus`")]
    pub type MemberOutlook = MemberStatus;
}

pub mod in_cluster {
    /// The earlier name of [`EndpointPorts`](crate::cluster::EndpointPorts).
    #[deprecated(note = "use `EndpointPorts`")]
    pub type Doors = crate::cluster::EndpointPorts;
}
