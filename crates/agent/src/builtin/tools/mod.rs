//! The tools of one attempt. Every error is for the model, and says what to do next.

mod catalog;
mod command;
mod edit;
mod files;
mod read;
mod search;
mod selection;
mod servers;

use std::path::PathBuf;

use tackroom_core::{Action, ToolResult, text};
use tackroom_model::{Call, Format, Tool};

pub(super) use files::Files;
pub(super) use read::Start;
pub(super) use selection::Selection;

use super::skills::Skills;
use crate::{Request, Sink};
use catalog::{CATALOG, Use};
use servers::Servers;

/// The result of a call that may have begun before a crash, and is not safe to make twice.
pub(super) const NOT_REPEATED: &str = "This call was interrupted: it may have run wholly, partly \
    or not at all. Check its effect, and make it again if need be.";

/// Whether a call to this tool can have side effects.
pub(super) fn acts(name: &str) -> bool {
    writes(name) || matches!(name, "run_command" | "run_tests") || name.starts_with(servers::PREFIX)
}

fn writes(name: &str) -> bool {
    matches!(name, "edit_file" | "write_file")
}

pub(super) fn may_have_changed_files(call: &Call, result: &ToolResult) -> bool {
    if writes(&call.name) { result.ok } else { acts(&call.name) && !result.malformed }
}

/// A call that names a tool on offer and fits its arguments.
enum Valid {
    Own(Use),
    Served,
    Finish,
}

pub(super) struct Toolbox<'a> {
    request: &'a Request<'a>,
    sink: &'a Sink,
    format: Option<Format>,
    files: Files,
    skills: Skills,
    servers: Servers,
    offered: Vec<Tool>,
}

impl<'a> Toolbox<'a> {
    pub(super) async fn open(
        selection: &Selection,
        request: &'a Request<'a>,
        format: Option<Format>,
        sink: &'a Sink,
    ) -> Result<Self, String> {
        let files = Files::new(request);
        let skills =
            if selection.allows("load_skill") { Skills::find(&files) } else { Skills::default() };
        let servers = Servers::start(selection, request.shell).await?;
        let own = CATALOG.iter().filter(|entry| match entry.name {
            "run_tests" => request.test.is_some(),
            "load_skill" => !skills.is_empty(),
            name => !(writes(name) && request.shell.is_read_only()),
        });
        let tools = own.map(|entry| entry.tool()).chain(servers.tools());
        let finish = format.as_ref().filter(|_| !selection.is_empty()).map(Format::tool);
        let offered = tools.filter(|tool| selection.allows(&tool.name)).chain(finish);
        let offered = offered.map(|tool| selection.describe(tool)).collect();
        Ok(Self { request, sink, format, files, skills, servers, offered })
    }

    pub(super) fn offered(&self) -> &[Tool] {
        &self.offered
    }

    pub(super) fn files(&self) -> &Files {
        &self.files
    }

    pub(super) fn skills(&self) -> &Skills {
        &self.skills
    }

    /// What a call does, in the terms that all agents share.
    pub(super) fn action(&self, call: &Call) -> Option<Action> {
        let Valid::Own(used) = self.validate(call).ok()? else { return None };
        let relative =
            |path: String| self.files.locate(&path).map_or(path, |found| found.to_string());
        Some(match used {
            Use::ReadFile { path, .. } => Action::ReadFile { path: relative(path) },
            Use::SearchFiles { pattern, .. } => Action::SearchFiles { pattern },
            Use::EditFile { path, .. } => Action::EditFile { path: relative(path) },
            Use::WriteFile { path, .. } => Action::WriteFile { path: relative(path) },
            Use::RunCommand { command, .. } => Action::RunCommand { command },
            Use::RunTests {} => Action::RunTests,
            Use::LoadSkill { name } => Action::LoadSkill { name },
        })
    }

    /// The place in the workspace that a call reads or writes.
    pub(super) fn path_of(&self, call: &Call) -> Option<PathBuf> {
        match self.validate(call).ok()? {
            Valid::Own(
                Use::ReadFile { path, .. }
                | Use::EditFile { path, .. }
                | Use::WriteFile { path, .. },
            ) => Some(self.files.locate(&path).ok()?.relative),
            _ => None,
        }
    }

    /// The result takes about `room` bytes at most. `begun` if a crash or a stop may have cut it short.
    pub(super) async fn run(&mut self, call: &Call, room: usize, begun: bool) -> ToolResult {
        let valid = self.validate(call);
        let malformed = valid.is_err();
        let result = match valid {
            Err(why) => Err(text::clip(&why, room).into_owned()),
            Ok(Valid::Own(Use::RunCommand { .. }) | Valid::Served) if begun => {
                Err(NOT_REPEATED.to_owned())
            }
            Ok(Valid::Own(used)) => self.run_own(used, room, begun).await,
            Ok(Valid::Served) => self.servers.call(call, room).await,
            Ok(Valid::Finish) => Ok("Received.".to_owned()),
        };
        let ok = result.is_ok();
        ToolResult { id: call.id.clone(), ok, malformed, output: result.unwrap_or_else(|why| why) }
    }

    async fn run_own(&self, used: Use, room: usize, begun: bool) -> Result<String, String> {
        let Self { files, request, sink, .. } = self;
        match used {
            Use::ReadFile { path, offset, limit, column } => {
                files.read(&path, Start { offset, limit, column }, room).map(|page| page.numbered())
            }
            Use::SearchFiles { pattern, glob } => {
                search::search(files, &pattern, glob.as_deref(), room).await
            }
            Use::EditFile { path, old, new } => edit::edit(files, &path, &old, &new, begun),
            Use::WriteFile { path, content } => edit::write(files, &path, &content),
            Use::RunCommand { command, timeout_seconds } => {
                command::run(request.shell, &command, timeout_seconds, sink, room).await
            }
            Use::RunTests {} => {
                let test = request.test.ok_or("This project has no test command.")?;
                command::run(request.shell, test, Some(command::MAX_SECONDS), sink, room).await
            }
            Use::LoadSkill { name } => self.skills.load(files, &name, room),
        }
    }

    fn validate(&self, call: &Call) -> Result<Valid, String> {
        let Call { name, input, .. } = call;
        let Some(tool) = self.offered.iter().find(|tool| tool.name == *name) else {
            let names: Vec<_> = self.offered.iter().map(|tool| tool.name.as_str()).collect();
            return Err(match names.as_slice() {
                [] => "You have no tools. Answer in text.".to_owned(),
                names => {
                    format!("There is no tool `{name}` here. Use one of: {}.", names.join(", "))
                }
            });
        };
        if !input.is_object() {
            return Err("The arguments were not a whole JSON object. Call it again; if they were \
                cut off, do the work in smaller pieces."
                .to_owned());
        }
        let valid = match &self.format {
            Some(format) if name == Format::TOOL => format.accept(input).map(|_| Valid::Finish),
            _ if name.starts_with(servers::PREFIX) => {
                servers::check_arguments(tool, input).map(|()| Valid::Served)
            }
            _ => Use::parse(call).map(Valid::Own).map_err(|error| error.to_string()),
        };
        valid.map_err(|why| {
            format!("The arguments do not fit: {why}\nMend them and call `{name}` again.")
        })
    }
}
