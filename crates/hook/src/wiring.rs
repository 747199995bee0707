//! Our entries in a CLI's hooks file: puts them in and takes them out, and touches nothing else.

use serde_json::{Map, Value, json};
use tackroom_core::{Diagnostic, Source};

use crate::spec::MAX_SECONDS;
use crate::splice::splice;
use crate::{Cli, Event, Part};

/// The key of git's configuration that names our program in a clone where `install` was run.
pub const PROGRAM_KEY: &str = "tackroom.program";

/// How each of our scripts begins. The file is committed, so it can name no path.
const OPENING: &str = r#"t=${TACKROOM_PROGRAM:-tackroom}; command -v "$t" >/dev/null || "#;

/// What a script stands in for codex, which would give it to the user's own shell.
const IN_SH: &str = "sh -c '";

const MISSING: &str = r#"{ echo "{\"systemMessage\":\"tackroom is not installed, so the hooks of this project are off\"}"; exit 0; }"#;

/// The file with our entries in it. `text` is empty if there is no file yet.
pub fn install(cli: Cli, text: &str) -> Result<String, Diagnostic> {
    edit(cli, text, |events| {
        let wanted = groups(cli);
        // What is right already stays where it is: codex ties its trust to an entry's place.
        for (event, groups) in events.iter_mut() {
            let ours = wanted.iter().find(|(name, _)| name == event).map(|(_, group)| group);
            strip(groups, ours);
        }
        for (event, group) in wanted {
            let groups = events.entry(&event).or_insert_with(|| json!([])).as_array_mut();
            let groups = groups.ok_or(format!("`hooks.{event}` is not a list"))?;
            if !groups.contains(&group) {
                groups.push(group);
            }
        }
        Ok(())
    })
}

/// The file without our entries. It is empty if nothing else was in it.
pub fn uninstall(cli: Cli, text: &str) -> Result<String, Diagnostic> {
    edit(cli, text, |events| {
        events.retain(|_, groups| !(strip(groups, None) && *groups == json!([])));
        Ok(())
    })
}

/// Whether `settings` have an entry of ours for each event.
pub(crate) fn is_complete(settings: &Value, cli: Cli) -> bool {
    let has = |(event, ours): &(String, Value)| {
        settings["hooks"][event].as_array().is_some_and(|groups| groups.contains(ours))
    };
    groups(cli).iter().all(has)
}

fn groups(cli: Cli) -> Vec<(String, Value)> {
    let editors = match cli {
        Cli::Claude => "Edit|MultiEdit|NotebookEdit|Write",
        Cli::Codex => "apply_patch",
    };
    let hooks = |parts: &[Part]| Vec::from_iter(parts.iter().map(|part| entry(cli, *part)));
    let mut groups = vec![
        (Event::UserPromptSubmit, json!({ "hooks": hooks(&[Part::Primer, Part::Capture]) })),
        (Event::PreToolUse, json!({ "matcher": editors, "hooks": hooks(&[Part::Guard]) })),
        (Event::Stop, json!({ "hooks": hooks(&[Part::Gate]) })),
    ];
    if cli == Cli::Claude {
        groups.push((Event::ConfigChange, json!({ "hooks": hooks(&[Part::Guard]) })));
    }
    groups.into_iter().map(|(event, group)| (format!("{event:?}"), group)).collect()
}

/// Exit 2 refuses, and any other failure lets the agent go on. So a guard that crashes must give 2,
/// and the others must not: it would erase a prompt, or send an agent back for ever.
fn entry(cli: Cli, part: Part) -> Value {
    let (if_missing, if_failed, seconds) = match part {
        Part::Primer => (MISSING, 1, 30),
        Part::Capture => ("exit 0", 1, 120),
        Part::Guard => ("exit 0", 2, 30),
        Part::Gate => ("exit 0", 1, MAX_SECONDS + 300),
    };
    let run = format!(r#""$t" hook run {} || exit {if_failed}"#, part.name());
    let script = format!("{OPENING}t=$(git config {PROGRAM_KEY}) || {if_missing}; {run}");
    let command = if cli == Cli::Codex { format!("{IN_SH}{script}'") } else { script };
    json!({ "type": "command", "command": command, "timeout": seconds })
}

/// Takes our entries out of one event's groups, but for the group `kept`. Says whether there were any.
fn strip(groups: &mut Value, kept: Option<&Value>) -> bool {
    let is_ours = |hook: &Value| {
        hook["command"].as_str().is_some_and(|it| it.trim_start_matches(IN_SH).starts_with(OPENING))
    };
    let mut found = false;
    groups.as_array_mut().into_iter().for_each(|groups| {
        groups.retain_mut(|group| {
            let is_kept = Some(&*group) == kept;
            match group.get_mut("hooks").and_then(Value::as_array_mut) {
                Some(hooks) if !is_kept && hooks.iter().any(is_ours) => {
                    found = true;
                    hooks.retain(|hook| !is_ours(hook));
                    !hooks.is_empty()
                }
                _ => true,
            }
        });
    });
    found
}

fn edit(
    cli: Cli,
    text: &str,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<(), String>,
) -> Result<String, Diagnostic> {
    let source = Source::new(cli.hooks_file(), text);
    let refuse = |why: String| {
        Diagnostic::new(format!("{} cannot be edited: {why}", cli.hooks_file()))
            .help("mend the file; nothing was changed")
    };
    let mut settings: Map<String, Value> = match source.text().trim() {
        "" => Map::new(),
        _ => serde_json::from_str(source.text()).map_err(|error| refuse(error.to_string()))?,
    };
    let before = settings.get("hooks").cloned().unwrap_or_else(|| json!({}));
    let mut events = (before.as_object().cloned())
        .ok_or_else(|| refuse("`hooks` is not an object".to_owned()))?;
    change(&mut events).map_err(refuse)?;
    match Value::Object(events) {
        events if events == before => return Ok(text.to_owned()),
        events if events == json!({}) => settings.shift_remove("hooks"),
        events => settings.insert("hooks".to_owned(), events),
    };
    splice(text, &Value::Object(settings)).map_err(|error| refuse(error.to_string()))
}
