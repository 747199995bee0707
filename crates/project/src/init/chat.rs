//! `init --chat`: a chat agent with one use case, by itself or beside what a project has.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use tackroom_core::{Diagnostic, Source, yaml};
use tackroom_eval::Suite;
use tackroom_flow::Flow;

use super::schemas::with_reference;
use super::{Files, merge};
use crate::chat::nearest;
use crate::config::{ConfigSpec, FILE};
use crate::state_file::write_whole;
use crate::{Machine, Result};

const SETTINGS: &str = include_str!("../../starter/chat/tackroom.yaml");
const TOOL: &str = "open_return";
const USE_CASE: &str = ".tackroom/usecases/return_order.yaml";

const AGENT: [(&str, &str); 2] = [
    (USE_CASE, include_str!("../../starter/chat/usecases/return_order.yaml")),
    (".tackroom/evals/returns.yaml", include_str!("../../starter/chat/evals/returns.yaml")),
];

const SCRIPTED_MODEL: [(&str, &str); 2] =
    [(FILE, SETTINGS), (".tackroom/replies.yaml", include_str!("../../starter/chat/replies.yaml"))];

/// What `init --chat` did.
#[derive(Debug, Serialize)]
pub struct ChatStarter {
    /// False in a project that was there already. Its `model` answers its judges too, and stays.
    pub is_scripted: bool,
    #[serde(flatten)]
    pub files: Files,
}

/// Writes at the root of the repository, where `eval` looks, or here if there is none.
pub async fn init_chat(machine: &Machine) -> Result<ChatStarter> {
    let repository = machine.repository().await.ok();
    let root = repository.as_ref().map_or_else(|| nearest(&machine.dir), |it| it.root());
    let mut files = Files::default();
    let is_scripted = !root.join(FILE).exists()
        && Flow::names(root).is_empty()
        && Suite::find(root, root, &[])?.is_empty();
    if !is_scripted && root.join(USE_CASE).exists() {
        // It may have been made the project's own since, with other tools and scenarios.
        files.note(USE_CASE, false);
        return Ok(ChatStarter { is_scripted, files });
    }
    if !is_scripted {
        add_tool(root)?;
        files.extended.push(FILE.into());
    }
    for (path, text) in SCRIPTED_MODEL.into_iter().filter(|_| is_scripted).chain(AGENT) {
        files.write(root, path, &with_reference(path, text.to_owned()))?;
    }
    files.refresh_schemas(root)?;
    Ok(ChatStarter { is_scripted, files })
}

fn add_tool(root: &Path) -> Result<()> {
    let text = ConfigSpec::text(root)?;
    if let Some(theirs) = ConfigSpec::parse(&text)?.tools.get(TOOL) {
        let error = format!("the starter's use case would call your own tool `{TOOL}`");
        let help = "rename the tool, or write a use case for it in .tackroom/usecases/";
        return Err(theirs.span.key(TOOL).error(error).help(help).into());
    }
    let tool = &yaml::parse::<Value>(&Source::new(FILE, SETTINGS))?["tools"][TOOL];
    let merged = merge::with_entry(&text, "tools", TOOL, tool).ok_or_else(|| {
        Diagnostic::new(format!("a tool cannot be added to {FILE} as it is laid out"))
            .help("give it a key `tools` without quotes, such as `tools: {}`, and run this again")
    })?;
    let file = root.join(FILE);
    write_whole(&file.canonicalize().unwrap_or(file), &merged)
}
