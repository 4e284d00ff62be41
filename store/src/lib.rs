//! Pawl's store of limits: the replica on redb, and its clients.
