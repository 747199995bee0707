//! Links the program at a fixed address, on Linux with glibc.
//!
//! The loader would otherwise rewrite over a megabyte of pointers at each start, which is 40% of a
//! hook's time. The price is that the program's own code is not moved at random; its stack, heap
//! and libraries still are. `TACKROOM_PIE=1` at build time keeps the usual link.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-env-changed=TACKROOM_PIE");
    let target = |key: &str| var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_dynamic_glibc = target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static");
    if is_dynamic_glibc && var("TACKROOM_PIE").is_err() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
