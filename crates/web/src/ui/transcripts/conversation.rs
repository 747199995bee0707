//! One conversation to read, a page at a time, with an outline of what was typed beside it.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Path, Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::{Redactor, text};
use tackroom_project::transcripts::Library;
use tackroom_transcript::{Conversation, Transcript};

use super::marks::Mark;
use super::passages::{Passage, Reader, pages};
use crate::ui::trace::{self, Trace};
use crate::ui::{Address, Page, Problem, Result, Section, Text, Ui, parts};

/// How many turns the outline has on each side of the page's first.
const OUTLINE_REACH: usize = 150;
const FILES_UNFOLDED: usize = 6;

#[derive(Debug, Deserialize)]
pub(super) struct Session {
    agent: String,
    id: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    /// Its place among the conversation's files.
    file: usize,
    /// The page is the one that holds this line of the file.
    line: u64,
}

pub(super) async fn page(
    State(ui): State<Ui>,
    Path(session): Path<Session>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.browse(move |library| read(library, &session, &asked)).await
}

pub(super) async fn mark(
    State(ui): State<Ui>,
    Path(session): Path<Session>,
    Query(asked): Query<Asked>,
    Form(mark): Form<Mark>,
) -> Result<Address> {
    ui.browse(move |library| {
        let file = super::address_of_file(&session.find(library)?, asked.file);
        mark.save(library).map(|()| at_line(&file, asked.line))
    })
    .await
}

/// One event with nothing cut from it.
pub(super) async fn event(
    State(ui): State<Ui>,
    Path((agent, id, index)): Path<(String, String, usize)>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.browse(move |library| {
        let (conversation, transcript) = Session { agent, id }.open(library, asked.file)?;
        let entries = trace::entries(transcript.entries.iter().map(|it| &it.event).enumerate());
        let entry = entries.iter().find(|entry| entry.index == index);
        let entry = entry.ok_or_else(|| Problem::not_found("It has no such event."))?;
        let (line, title) =
            (transcript.entries[index].line, super::title(&conversation, &library.redactor()));
        let page = at_line(&super::address_of_file(&conversation, asked.file), line);
        let content = html! {
            (parts::crumbs([("Transcripts", Address::new("/transcripts")), (&title, page)]))
            h1 { "Line " (line) }
            .whole { (Trace { open: true, untimed: true, ..Trace::default() }.render(&[*entry])) }
        };
        Ok(Page::new(Section::Transcripts, title, content))
    })
    .await
}

impl Session {
    fn find(&self, library: &Library) -> Result<Conversation> {
        let found = library.conversation(super::choice::agent(&self.agent)?, &self.id)?;
        found.ok_or_else(|| Problem::not_found("These transcripts hold no session of that id."))
    }

    fn open(&self, library: &Library, file: usize) -> Result<(Conversation, Arc<Transcript>)> {
        let conversation = self.find(library)?;
        let transcript = library.read(&conversation, file)?;
        Ok((conversation, transcript.ok_or_else(|| Problem::not_found("It has no such file."))?))
    }
}

fn read(library: &Library, session: &Session, asked: &Asked) -> Result<Page> {
    let (conversation, transcript) = session.open(library, asked.file)?;
    let (exchanges, labels) = (transcript.exchanges(), library.labels()?);
    let pages = pages(&transcript, &exchanges);
    let number = pages.partition_point(|page| page.line <= asked.line).saturating_sub(1);
    let file = super::address_of_file(&conversation, asked.file);
    let turned = |number: usize| pages.get(number).map(|page| at_line(&file, page.line));
    let place = format!("Page {} of {}", number + 1, pages.len());
    let pager = parts::pager(number.checked_sub(1).and_then(turned), &place, turned(number + 1));

    let whole = |index| super::address(&conversation).join(index).with("file", asked.file);
    let action = at_line(&file, asked.line);
    let reader = Reader::new(&conversation, &labels, &action, &whole);
    let shown = pages.get(number).map_or(&[][..], |page| &page.passages);
    let title = super::title(&conversation, &library.redactor());
    let content = html! {
        (parts::crumbs([("Transcripts", Address::new("/transcripts"))]))
        h1 { (Text(&title)) @if asked.file > 0 { span.muted { " · " (file_name(&conversation, asked.file)) } } }
        (facts(&conversation, &library.redactor()))
        .talk-reading {
            .stack {
                @if number > 0 { (pager) }
                @for passage in shown { (reader.passage(passage)) }
                @if shown.is_empty() { (parts::empty("Nothing was said in this file", html! {})) }
                (pager)
                (parts::hints(&[("j k", "move"), ("Enter", "unfold"), ("y n", "label a turn"), ("u", "undo")]))
                (super::warnings(transcript.warning().iter().chain(labels.warnings())))
            }
            aside.stack {
                (files(&conversation, asked.file))
                (outline(&transcript, shown, &file, &reader))
                p.muted.small.prose { (Text(transcript.file.display())) }
            }
        }
    };
    Ok(Page::new(Section::Transcripts, title, content))
}

fn at_line(file: &Address, line: u64) -> Address {
    if line == 0 { file.clone() } else { file.clone().with("line", line) }
}

fn facts(it: &Conversation, redactor: &Redactor) -> Markup {
    let shown = |text: String| html! { (Text(redactor.text(&text))) };
    let (tally, version) = (&it.tally, it.version.as_deref().unwrap_or_default());
    let facts = [
        ("Agent", Some(shown(format!("{} {version}", it.agent.name())))),
        ("Project", super::project(it).map(|name| shown(name.to_owned()))),
        ("Branch", it.branch.clone().map(shown)),
        ("Started", it.started.map(parts::time)),
        ("Worked", Some(shown(parts::duration(tally.worked_ms as f64 / 1000.0)))),
        ("Cost at list prices", Some(shown(tally.spending.bill.to_string()))),
        ("Tokens", Some(shown(parts::number(tally.spending.tokens())))),
        ("Tool calls", Some(shown(parts::number(tally.tool_calls)))),
        ("Failures", Some(shown(parts::number(tally.failures)))),
        ("Interrupts", Some(shown(parts::number(tally.interrupts)))),
    ];
    parts::facts(facts.into_iter().filter_map(|(name, value)| Some((name, value?))))
}

fn outline(all: &Transcript, shown: &[Passage<'_>], file: &Address, reader: &Reader<'_>) -> Markup {
    let lines = shown.first().zip(shown.last()).map_or(0..=0, |(a, b)| a.line..=b.line);
    let first = all.turns.partition_point(|turn| turn.line < *lines.start());
    let skipped = first.saturating_sub(OUTLINE_REACH);
    html! {
        @if !all.turns.is_empty() {
            nav.talk-outline aria-label="Turns" {
                h2.talk-who { (text::count(all.turns.len(), "turn")) }
                ol start=(skipped + 1) {
                    @for turn in all.turns.iter().skip(skipped).take(2 * OUTLINE_REACH) {
                        @let is_shown = lines.contains(&turn.line);
                        @let page = if is_shown { Address::default() } else { at_line(file, turn.line) };
                        li.elsewhere[!is_shown] {
                            a href=(page.at(format!("l{}", turn.line))) {
                                span { (Text(text::headline(&turn.text, 80))) }
                                @if reader.says_yes(turn) { b title="Labelled yes" { "yes" } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The session's files, if it has more than one.
fn files(conversation: &Conversation, shown: usize) -> Markup {
    let all = conversation.files().count();
    html! {
        @if all > 1 {
            details.talk-outline open[shown > 0 || all <= FILES_UNFOLDED] {
                summary.talk-who { (text::count(all, "file")) }
                ul {
                    @for number in 0..all {
                        li {
                            a href=(super::address_of_file(conversation, number))
                                aria-current=[(number == shown).then_some("page")] { (file_name(conversation, number)) }
                        }
                    }
                }
            }
        }
    }
}

fn file_name(conversation: &Conversation, number: usize) -> String {
    let own = 1 + conversation.continued.len();
    match number {
        0 => "Main conversation".to_owned(),
        _ if number < own => format!("Part {}", number + 1),
        _ => format!("Subagent {}", number - own + 1),
    }
}
