//! The arguments of `init`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct InitArgs {
    /// The project's test command [default: found from its files]
    #[arg(long, value_name = "COMMAND")]
    pub(crate) test: Option<String>,
    /// The Markdown file of rules that reviews apply [default: found by its name]
    #[arg(long, value_name = "FILE")]
    pub(crate) standards: Option<String>,
    /// Also write a GitHub Actions workflow that runs the evals
    #[arg(long)]
    pub(crate) ci: bool,
    /// Also write a skill for building agents, and a review step that enforces it
    #[arg(long)]
    pub(crate) agent_rules: bool,
    /// Write a chat agent in place of the flows, or add one to a project: a use case, a tool and scenarios
    #[arg(long, conflicts_with_all = ["test", "standards", "ci", "agent_rules"])]
    pub(crate) chat: bool,
}
