//! `eval promote` for a turn of a transcript: its prompt, and the files that it began with.

use serde_json::{Map, json};
use tackroom_agent::Agent;
use tackroom_core::{Activity, CommitId, Diagnostic, text};
use tackroom_eval::promote::{Copies, Draft, Habits, Origin};
use tackroom_hook::Shelf;
use tackroom_host::git::{Mirror, Repository, Shot};
use tackroom_transcript::{self as transcript, Kind, Transcript, Turn};

use super::{Drafter, PromoteOrder, Promotion, choose_id};
use crate::config::ConfigSpec;
use crate::launch::title;
use crate::{Error, Project, Result, Runs, hook};

const LISTED_CHARS: usize = 70;
/// Of the person's reply, which is there to remind them of what went wrong.
const REPLY_BYTES: usize = 1000;

/// A turn, and all that is known of it.
struct Episode<'a> {
    transcript: &'a Transcript,
    turn: &'a Turn,
    /// How many turns came before it.
    earlier: usize,
    reply: Option<&'a Turn>,
    capture: Option<(tackroom_hook::Turn, Shot)>,
}

impl Runs {
    pub(super) async fn promote_turn(
        &self,
        transcript: &Transcript,
        name: &str,
        order: &PromoteOrder,
    ) -> Result<Promotion> {
        let is_prompt = |turn: &&Turn| turn.kind.is_human() || turn.kind == Kind::Headless;
        let prompts: Vec<_> = transcript.turns.iter().filter(is_prompt).collect();
        let earlier = choose(name, order.turn, &prompts)?;
        let (turn, reply) = (prompts[earlier], prompts.get(earlier + 1).copied());
        let captures = Shelf::new(self.home.path()).captured(&transcript.id);
        let capture = hook::capture_of(turn, captures).and_then(|it| Some((it.clone(), it.shot?)));
        let episode = Episode { transcript, turn, earlier, reply, capture };

        let drafter = Drafter::at(self, self.repository_of(&episode).await?).await?;
        let prompt = drafter.redactor.text(&turn.text);
        let id =
            choose_id(drafter.checkout.root(), order.id.as_deref(), &title(&prompt, ""), None)?;
        let mut draft = Draft::new(&id, Map::new());
        let mut warnings = Vec::from_iter(transcript.warning());
        draft.set("prompt", json!(prompt));
        let origin = episode.stage(&mut draft, &drafter, order, &mut warnings).await?;
        draft.set("source", episode.source(origin, &drafter));
        episode.grade(&mut draft, &drafter, &mut warnings)?;
        if earlier > 0 {
            let alone = format!(
                "the agent had {} of this conversation behind it, and a trial has only the prompt",
                text::count(earlier, "earlier turn")
            );
            warnings.push(warning(alone, "edit `prompt` until it stands by itself"));
        }
        let promotion = self.publish(&drafter, draft, None, warnings).await?;
        Ok(Promotion { workspace: Some(origin), ..promotion })
    }

    /// The one that we are in, unless the turn was captured in another.
    async fn repository_of(&self, episode: &Episode<'_>) -> Result<Repository> {
        let here = self.repository_here().await;
        let Some((turn, shot)) = &episode.capture else { return here };
        // It may be another worktree of the same repository, whose own has been removed since.
        if let (Ok(repository), Some(head)) = (&here, &shot.head)
            && repository.resolve(head.as_str()).await.is_ok()
        {
            return here;
        }
        Repository::discover(&self.machine.host, &turn.root).await.map_err(Error::invalid)
    }
}

impl Episode<'_> {
    async fn stage(
        &self,
        draft: &mut Draft,
        drafter: &Drafter<'_>,
        order: &PromoteOrder,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Origin> {
        let checkout = &drafter.checkout;
        if let (None, Some((turn, shot))) = (&order.commit, &self.capture) {
            let mirror = Mirror::open(checkout, &turn.mirror()).await?;
            drafter.pin_snapshot(draft, mirror.repository(), shot, warnings).await?;
            if !shot.left_out.is_empty() {
                let lacks = format!("the snapshot lacks {}", shot.left_out.join(", "));
                warnings.push(warning(lacks, "untracked files of over 16 MiB are not captured"));
            }
            return Ok(Origin::Captured);
        }
        let (commit, origin): (CommitId, _) = match (&order.commit, &self.transcript.commit) {
            (Some(given), _) => {
                (checkout.resolve(given).await.map_err(Error::invalid)?, Origin::Given)
            }
            (None, Some(recorded)) if let Ok(commit) = checkout.resolve(recorded).await => {
                let partly = format!(
                    "the turn was not captured, so the case starts from {}, where the session \
                     began: it lacks what was not committed then{}",
                    commit.short(),
                    if self.earlier > 0 { ", and what the earlier turns changed" } else { "" }
                );
                warnings.push(warning(partly, "`tackroom hook install` captures future prompts"));
                (commit, Origin::Transcript)
            }
            (None, recorded) => {
                let unknown = format!(
                    "the turn's starting workspace is not known, so the case has none: it was not \
                     captured or its snapshot has expired, and the transcript names {}",
                    if recorded.is_some() { "a commit that is not here" } else { "no commit" }
                );
                let help = "give it a `workspace`, or promote again with `--commit REV`; \
                            `tackroom hook install` captures future prompts";
                warnings.push(warning(unknown, help));
                return Ok(Origin::Unknown);
            }
        };
        drafter.pin_commit(draft, &commit, &drafter.project.copy, true, warnings).await?;
        Ok(origin)
    }

    fn source(&self, origin: Origin, drafter: &Drafter<'_>) -> serde_json::Value {
        let mut source = json!({
            "agent": self.transcript.agent.name(),
            "session": self.transcript.id,
            "turn": self.earlier + 1,
            "workspace": origin,
        });
        if let Some(reply) = self.reply {
            source["reply"] = json!(text::clip(&drafter.redactor.text(&reply.text), REPLY_BYTES));
        }
        source
    }

    /// The checks are those of the Stop gate, as they stood at the prompt if that is known.
    fn grade(
        &self,
        draft: &mut Draft,
        drafter: &Drafter<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let today = &drafter.project;
        let then = self.capture.as_ref().and_then(|(turn, _)| {
            let config = ConfigSpec::parse(turn.settings.as_ref().ok()?).ok()?;
            config.hooks.check(&config.protect, &today.rig.tests).ok()
        });
        let written = &then.as_ref().unwrap_or(&today.hooks).written;
        let Copies { mut checks, left } = Copies::of_gate(written, &drafter.redactor);
        warnings.extend(left.iter().map(|name| {
            warning(format!("the check `{name}` was not copied"), "it holds a secret")
        }));
        if checks.is_empty() && today.rig.tests.command.is_some() {
            checks.push(json!({ "tests": true }));
        }
        draft.add_checks(checks);

        let span = self.transcript.span(self.turn);
        let trace: Vec<Activity> = span.iter().filter_map(|it| it.activity().cloned()).collect();
        let worked = |entry: Option<&transcript::Entry>| entry.map_or(0, |it| it.event.worked_ms);
        let seconds = (worked(span.last()) - worked(span.first())) as f64 / 1000.0;
        let cwd = self.turn.cwd.as_deref().unwrap_or(&today.root);
        let habits = Habits::of_turn(&trace, seconds, &today.rig.tests, cwd);
        draft.expect(&if self.is_default_agent(today)? { habits } else { habits.of_any_agent() });
        Ok(())
    }

    fn is_default_agent(&self, project: &Project) -> Result<bool> {
        Ok(matches!(
            (&*project.library().agents.for_step(None)?, self.transcript.agent),
            (Agent::Claude(_), transcript::Agent::Claude)
                | (Agent::Codex(_), transcript::Agent::Codex)
        ))
    }
}

fn warning(message: String, help: &str) -> Diagnostic {
    Diagnostic::new(message).help(help).as_warning()
}

/// A transcript's name, and the line that may follow it after a colon.
pub(super) fn place(name: &str) -> (&str, Option<u64>) {
    let split = name.rsplit_once(':');
    split.and_then(|(file, line)| Some((file, Some(line.parse().ok()?)))).unwrap_or((name, None))
}

/// The position among `prompts` of the one that is meant.
fn choose(name: &str, number: Option<usize>, prompts: &[&Turn]) -> Result<usize, Diagnostic> {
    let (name, line) = place(name);
    let (chosen, problem) = match (number, line) {
        (Some(_), Some(_)) => (None, "give a line or `--turn`, and not both".to_owned()),
        (Some(number), None) => (number.checked_sub(1), format!("{name} has no turn {number}")),
        (None, Some(line)) => (
            prompts.iter().position(|turn| turn.line == line),
            format!("no turn begins at line {line} of {name}"),
        ),
        (None, None) => (
            (prompts.len() == 1).then_some(0),
            format!("{name} has {}", text::count(prompts.len(), "turn")),
        ),
    };
    let listed = prompts.iter().zip(1..).map(|(turn, number): (_, u32)| {
        format!("\n{number:>3}  {}", text::headline(&turn.text, LISTED_CHARS))
    });
    chosen.filter(|at| *at < prompts.len()).ok_or_else(|| match prompts {
        [] => Diagnostic::new(format!("{name} has no prompt")),
        _ => Diagnostic::new(problem)
            .help(format!("choose one with `--turn N`:{}", String::from_iter(listed))),
    })
}
