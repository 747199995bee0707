//! The flows that `init` writes, on real projects.
