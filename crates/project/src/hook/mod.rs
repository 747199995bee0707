//! `hook`: puts a project's checks into everyday claude and codex sessions.

mod capture;
mod examination;
mod install;
mod recall;
mod replay;
mod session;
mod stop;

use std::path::PathBuf;

use futures::future::LocalBoxFuture;
use tackroom_hook::{Event, Guard, Part, Payload, Response};

pub use install::{Installation, Wired, install, uninstall};
pub(crate) use recall::capture_of;
pub use replay::{Flip, Replay, ReplayOrder, replay};
use session::{Occasion, Session};

use crate::Machine;
use crate::config::ConfigSpec;

/// An agent waits for the primer and the guard at every step, so those need no runtime to be set up.
#[expect(missing_debug_implementations, reason = "a future has nothing to show")]
pub enum Responding<'a> {
    Ready(Response),
    /// It may have to run git, or the tests.
    Pending(LocalBoxFuture<'a, Response>),
}

/// Answers one event, with all that we do for it or `only` one part of that.
pub fn respond<'a>(
    machine: &'a Machine,
    payload: &'a Payload,
    only: Option<Part>,
) -> Responding<'a> {
    let session = Session::new(machine, payload);
    let does = |part| only.is_none_or(|only| only == part) && session.occasion.calls_for(part);
    Responding::Ready(match payload.event {
        Event::UserPromptSubmit => {
            let primed = if does(Part::Primer) { primer(&session) } else { Response::default() };
            if does(Part::Capture) {
                return Responding::Pending(Box::pin(async move {
                    let notice = capture::capture(&session).await.notice.or(primed.notice);
                    Response { notice, ..primed }
                }));
            }
            primed
        }
        Event::PreToolUse if does(Part::Guard) => guard(&session).unwrap_or_else(Guard::undecided),
        Event::ConfigChange if does(Part::Guard) => guard_settings(&session),
        Event::Stop if does(Part::Gate) => {
            return Responding::Pending(Box::pin(async move { stop::gate(&session).await }));
        }
        _ => Response::default(),
    })
}

impl Occasion {
    fn calls_for(self, part: Part) -> bool {
        match self {
            Self::Everyday => true,
            Self::Replay => matches!(part, Part::Primer | Part::Guard),
            // The engine holds the agent to the step's own rules, which may be looser.
            Self::Run => part == Part::Primer,
        }
    }
}

fn primer(session: &Session<'_>) -> Response {
    let Some(root) = session.root() else { return Response::default() };
    match ConfigSpec::read(&root).and_then(|config| config.hooks.primer()) {
        Ok(context) => Response { context, ..Response::default() },
        Err(mistake) => Response::notice(mistake),
    }
}

fn guard(session: &Session<'_>) -> Result<Response, String> {
    let paths = session.payload.edits()?;
    if paths.is_empty() {
        return Ok(Response::default());
    }
    let Some(turn) = session.turn()?.or_else(|| session.new_turn()) else {
        return Ok(Response::default());
    };
    let rules = match turn.rules {
        Some(rules) => rules,
        None => {
            let config = ConfigSpec::parse(&turn.settings?).map_err(|it| it.to_string())?;
            config.hooks.rules(&config.protect)
        }
    };
    // The agent may have moved to another worktree since the prompt.
    let roots: Vec<PathBuf> = [turn.root].into_iter().chain(session.root()).collect();
    rules.answer(&paths, &session.cwd(), &roots).map_err(|mistake| mistake.to_string())
}

/// claude takes up changed settings at once, so a shell command could end the gate before it runs.
fn guard_settings(session: &Session<'_>) -> Response {
    match session.turn() {
        Ok(Some(turn)) if turn.is_open && session.payload.disarms(&turn.root) => Response::refusal(
            "these settings would switch off tackroom's hooks in the middle of a turn; \
             they take effect when claude is next started",
        ),
        _ => Response::default(),
    }
}
