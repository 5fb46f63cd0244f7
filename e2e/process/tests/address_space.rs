//! Nodes at their limits, with no more addresses than an enclave has.
