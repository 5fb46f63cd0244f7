//! What a client demands of every enclave in a cluster.
