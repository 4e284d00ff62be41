//! Pawl's rules, as state machines that do no I/O.
