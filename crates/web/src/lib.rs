//! tackroom's HTTP interface.
