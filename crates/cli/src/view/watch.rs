//! A watch as it goes, one line for each thing that happens, and what came of it.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tackroom_core::text::headline;
use tackroom_core::{Activity, Event, EventKind, RunId, Status};
use tackroom_flow::Standing;
use tackroom_project::{Handled, Ready, Sighting, Tally};

use super::paint::{Paint, note, standing};
use super::table::table;

const LINE_CHARS: usize = 200;
const TITLE_CHARS: usize = 48;

pub(crate) fn sighting(sighting: Sighting<'_>) -> Option<String> {
    let (issue, line) = match sighting {
        Sighting::Event { issue, run, event } => (Some(issue), happened(run, event)?),
        Sighting::Handled(it) => {
            (Some(it.issue.as_str()), format!("{}: {}", verdict(it), news(it)))
        }
        Sighting::Note { issue, text } => (issue, note(text)),
        Sighting::Idle([]) => (None, "waiting for issues".faint()),
        Sighting::Idle(blocked) => {
            (None, format!("waiting for issues; {} ready but blocked", blocked.len()).faint())
        }
    };
    let time = Timestamp::now().to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").faint();
    let issue = issue.map(|id| format!("{} ", headline(id, TITLE_CHARS).strong()));
    Some(format!("{time} {}{line}", issue.unwrap_or_default()))
}

fn happened(run: &RunId, event: &Event) -> Option<String> {
    let step = || event.place.as_ref().map(|place| place.step.to_string()).unwrap_or_default();
    Some(match &event.kind {
        EventKind::RunStarted(start) => format!("run {run} begins: {}", start.work.title).plain(),
        EventKind::RunResumed { .. } => format!("run {run} goes on"),
        EventKind::AttemptStarted { attempt, agent: Some(agent) } => {
            format!("{}: attempt {attempt}, by {agent}", step()).faint()
        }
        EventKind::Checked(found) if !found.passed() => {
            format!("{}: check `{}`: {}", step(), headline(&found.name, 60), found.verdict).faint()
        }
        EventKind::Merged { conflicts, .. } if !conflicts.is_empty() => {
            format!("{}: conflicts in {}", step(), headline(&conflicts.join(", "), LINE_CHARS))
                .plain()
        }
        EventKind::Waiting { reason: text, .. } | EventKind::Agent(Activity::Notice { text }) => {
            note(&headline(text, LINE_CHARS))
        }
        _ => return None,
    })
}

fn verdict(handled: &Handled) -> String {
    handled.status.map_or("passed over".notable(), |status| standing(Standing::Stopped(status)))
}

fn news(handled: &Handled) -> String {
    match (handled.status, &handled.delivery, &handled.branch) {
        (Some(Status::Done), Some(delivery), _) => delivery.plain(),
        (Some(Status::Done), None, Some(branch)) => format!("on the branch {branch}").plain(),
        _ => headline(&handled.reason, LINE_CHARS).plain(),
    }
}

pub(crate) fn tally(tally: &Tally) -> String {
    let short = |text: &str| headline(text, TITLE_CHARS).plain();
    let handled = |it: &Handled| {
        let run = it.run.as_ref().map(Paint::plain).unwrap_or_default();
        [short(&it.issue), verdict(it), run, short(&it.title), news(it)]
    };
    let waiting = |it: &Ready| {
        let why = format!("blocked by {}", it.blocked_by.join(", "));
        [short(&it.id), "waiting".notable(), String::new(), short(&it.title), short(&why)]
    };
    let rows: Vec<_> =
        tally.issues.iter().map(handled).chain(tally.waiting.iter().map(waiting)).collect();
    let header = ["ISSUE", "STATUS", "RUN", "TITLE", "OUTCOME"].map(Paint::faint);
    let header = (!rows.is_empty()).then_some(header);
    let (status, cost) = (standing(Standing::Stopped(tally.status)), format!("({})", tally.cost));
    let ending = format!("{status}: {} {}", tally.reason.plain(), cost.faint());
    format!("{}\n\n{ending}", table(header.into_iter().chain(rows))).trim_start().to_owned()
}
