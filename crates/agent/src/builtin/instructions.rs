//! What the model is told besides its task: its role, the project's rules, and the list of skills.

use std::path::{Path, PathBuf};

use tackroom_core::Activity;
use tackroom_model::{Call, Format};

use super::conversation::Conversation;
use super::tools::{Files, Toolbox};
use crate::Request;

const RULES_FILE: &str = "AGENTS.md";

const ROLE: &str = "You are a coding agent in a git repository. Paths are relative to its root. \
    Nobody will answer questions. Code checks your work, so claim nothing that you did not do.";
const WRITING: &str = "Use the tools to read the code, make the change, and test it. \
    Never weaken a test to make it pass. Do not commit.";
const READING: &str = "Use the tools to read the code. You cannot change any file.";

/// For the start of a conversation. A rules file may take `room` bytes.
pub(super) fn standing(
    request: &Request<'_>,
    tools: &Toolbox<'_>,
    format: Option<&Format>,
    room: usize,
) -> Vec<Activity> {
    let system = |text| Activity::Instructions { source: "system".to_owned(), text };
    if tools.offered().is_empty() {
        return format.map(|format| system(format.instructions())).into_iter().collect();
    }
    let work = if request.shell.is_read_only() { READING } else { WRITING };
    let ending = match format {
        Some(_) => format!("call `{}` with your answer", Format::TOOL),
        None => "reply with a short summary and no tool call".to_owned(),
    };
    let mut standing = vec![system(format!("{ROLE} {work} When you are done, {ending}."))];
    standing.extend(rules(tools.files(), Path::new(RULES_FILE), room));
    standing.extend(tools.skills().announce());
    standing
}

/// The rules of the folders above the path that `call` names, outermost first, if not yet given.
pub(super) fn nested(
    call: &Call,
    tools: &Toolbox<'_>,
    conversation: &Conversation,
    room: usize,
) -> Vec<Activity> {
    let Some(path) = tools.path_of(call) else { return Vec::new() };
    let folders = path.ancestors().filter(|folder| !folder.as_os_str().is_empty());
    let files: Vec<PathBuf> = folders.map(|folder| folder.join(RULES_FILE)).collect();
    let new =
        files.iter().rev().filter(|file| !conversation.has_instructions(&file.to_string_lossy()));
    new.filter_map(|file| rules(tools.files(), file, room)).collect()
}

fn rules(files: &Files, file: &Path, room: usize) -> Option<Activity> {
    let source = file.to_string_lossy().into_owned();
    if !files.has(file) {
        return None;
    }
    Some(match files.read(&source, Default::default(), room) {
        Ok(page) => {
            let text = format!("Follow these rules from {source}:\n{}", page.plain());
            Activity::Instructions { source, text }
        }
        Err(why) => {
            Activity::Notice { text: format!("the rules in {source} were not read: {why}") }
        }
    })
}
