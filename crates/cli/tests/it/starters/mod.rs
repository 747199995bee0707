//! The flows that `init` writes, on real projects.

mod agent_rules;
mod cheats;
mod doctor;
mod flows;
mod honest;
mod init;
mod own_code;
mod play;
mod samples;
mod traces;
