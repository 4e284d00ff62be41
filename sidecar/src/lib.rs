//! Pawl's allocator, and its gRPC, HTTP and Redis doors.
