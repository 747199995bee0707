//! Sends trials and runs to Temporal, and takes them from it.
