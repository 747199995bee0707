//! `transcripts` and its subcommands.

use std::cell::OnceCell;
use std::time::Duration;

use anyhow::Context;
use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_project::Machine;
use tackroom_project::transcripts::{
    self, Asking, Direction, Labelling, ScoreOrder, Selection, Standing, Trigger,
};
use tackroom_transcript::{Corpus, Detail, Labels, Question, Turn};
use tokio_util::sync::CancellationToken;

use crate::args::transcripts::{
    Answerer, FamiliesArgs, LabelArgs, LabelsFile, ListArgs, ModelArgs, ScoreArgs, TranscriptsArgs,
    TranscriptsCommand, TrendArgs,
};
use crate::exit::Exit;
use crate::machine::interruption;
use crate::terminal::Terminal;
use crate::view::transcripts::{self as view, Bar, Places};

const LISTED: usize = 20;

struct Command {
    machine: Machine,
    terminal: Terminal,
    /// Ctrl-C is caught only once there are processes to stop.
    interrupt: OnceCell<CancellationToken>,
}

pub(super) async fn dispatch(
    machine: Machine,
    args: TranscriptsArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let command = Command { machine, terminal, interrupt: OnceCell::new() };
    let exit = command.run(args.command).await.unwrap_or_else(|error| terminal.fail(&error));
    Ok(exit
        .unless_interrupted(command.interrupt.get().is_some_and(CancellationToken::is_cancelled)))
}

impl Command {
    async fn run(&self, command: TranscriptsCommand) -> anyhow::Result<Exit> {
        match command {
            TranscriptsCommand::List(args) => self.list(args)?,
            TranscriptsCommand::Stats(args) => {
                let corpus = self.survey(args.which, Detail::Counts)?;
                self.terminal.result(&corpus.stats(), |stats| view::stats(stats, args.by))?;
            }
            TranscriptsCommand::Turns(args) => {
                let corpus = self.survey(args.which, Detail::Words)?;
                let turns = corpus.turns_of(&Vec::from(args.kinds));
                self.terminal.result(&turns, |turns| view::turns(turns, self.places()))?;
            }
            TranscriptsCommand::Label(args) => return self.label(args).await,
            TranscriptsCommand::Families(args) => self.families(args).await?,
            TranscriptsCommand::Score(args) => return self.score(*args).await,
            TranscriptsCommand::Trend(args) => return self.trend(args),
        }
        Ok(Exit::Done)
    }

    fn asking(&self, ModelArgs { model, max_cost }: ModelArgs) -> anyhow::Result<Asking> {
        let interrupt = interruption()?;
        let interrupt = self.interrupt.get_or_init(|| interrupt).clone();
        Ok(Asking { model, max_cost_usd: max_cost, interrupt })
    }

    fn survey(&self, which: impl Into<Selection>, detail: Detail) -> anyhow::Result<Corpus> {
        let corpus = which.into().survey(&self.machine, detail)?;
        self.terminal.warn(&corpus.warnings());
        Ok(corpus)
    }

    fn labels(&self, given: &LabelsFile, question: Question) -> anyhow::Result<Labels> {
        let labels = transcripts::labels(&self.machine, given.file.as_deref(), question)?;
        self.terminal.warn(labels.warnings());
        Ok(labels)
    }

    fn places(&self) -> Places<'_> {
        Places(&self.machine.dir)
    }

    fn list(&self, args: ListArgs) -> anyhow::Result<()> {
        let labels = self.labels(&args.labels, Question::Redirect)?;
        // An id opens a conversation only in the usual folders.
        let by_file = (!args.which.paths.is_empty()).then(|| self.places());
        let corpus = self.survey(args.which, Detail::Counts)?;
        let mut ranked = corpus.ranked(args.by.into(), &labels);
        ranked.truncate(args.limit.unwrap_or(if self.terminal.json { usize::MAX } else { LISTED }));
        self.terminal
            .result(&ranked, |ranked| view::list(ranked, corpus.conversations.len(), by_file))
    }

    async fn label(&self, args: LabelArgs) -> anyhow::Result<Exit> {
        if args.review && args.by == Answerer::Model {
            let error = Diagnostic::new("--review is for a person, and cannot go with a model");
            return Err(Diagnostics::from(error).into());
        }
        let (corpus, kinds) = (self.survey(args.which, Detail::Words)?, Vec::from(args.kinds));
        let (file, question) = (args.labels.file.as_deref(), args.question.into());
        let mut labelling = Labelling::open(&self.machine, &corpus, &kinds, file, question)?;
        self.terminal.warn(labelling.labels().warnings());
        let mut turns = labelling.waiting(args.review);
        turns.truncate(args.limit.unwrap_or(usize::MAX));
        if args.by == Answerer::Person {
            self.ask_person(&mut labelling, &turns)?;
        } else {
            let (asking, bar) = (self.asking(args.model)?, Bar::new("turns"));
            let progress = |done, all| bar.show(done, all);
            labelling
                .ask_model(&self.machine, &turns, (&asking, args.jobs.into()), &progress)
                .await?;
        }
        let summary = labelling.summary();
        self.terminal.result(&summary, |summary| view::labelled(summary, self.places()))?;
        Ok(summary.reason.map_or(Exit::Done, |_| Exit::Undecided))
    }

    fn ask_person(&self, labelling: &mut Labelling<'_>, turns: &[&Turn]) -> anyhow::Result<()> {
        let (mut keys, mut at) = (std::io::stdin().lines(), 0);
        if !turns.is_empty() {
            self.terminal.say(&view::question(labelling.labels().question()));
        }
        while let Some(turn) = turns.get(at) {
            self.terminal.say(&view::card(turn, at + 1, turns.len(), self.places()));
            let Some(key) = keys.next().transpose().context("cannot read your answer")? else {
                break;
            };
            match key.trim().to_lowercase().as_str() {
                "y" | "yes" => labelling.answer(turn, true)?,
                "n" | "no" => labelling.answer(turn, false)?,
                "s" | "skip" => {}
                "q" | "quit" => break,
                "b" | "back" => {
                    at = at.saturating_sub(1);
                    continue;
                }
                _ => continue,
            }
            at += 1;
        }
        Ok(())
    }

    async fn families(&self, args: FamiliesArgs) -> anyhow::Result<()> {
        let labels = self.labels(&args.labels, Question::Redirect)?;
        let (corpus, asking) = (self.survey(args.which, Detail::Words)?, self.asking(args.model)?);
        let (files, bar) = ((&labels, args.families.as_deref()), Bar::new("calls"));
        let progress = |done, all| bar.show(done, all);
        let drift =
            transcripts::families(&self.machine, &corpus, files, &asking, &progress).await?;
        drop(bar);
        self.terminal.warn(&drift.warnings);
        self.terminal.result(&drift, |drift| view::drift(drift, self.places()))
    }

    async fn score(&self, args: ScoreArgs) -> anyhow::Result<Exit> {
        let labels = self.labels(&args.labels, args.question.into())?;
        let corpus = self.survey(args.which, Detail::Words)?;
        let (timeout, jobs) = (Duration::from_secs(args.timeout.into()), args.jobs.into());
        let order = ScoreOrder {
            trigger: match args.hook {
                Some(command) => Trigger::Hook { command, timeout, jobs },
                None => Trigger::Patterns {
                    given: args.pattern,
                    files: args.patterns,
                    ignore_case: args.ignore_case,
                },
            },
            derived_from: args.derived_from,
            families: args.families,
            min_recall: args.min_recall,
            min_precision: args.min_precision,
            examples: args.examples,
            primer: args.primer,
            time_model: args.time_model,
            asking: self.asking(ModelArgs { model: args.model, max_cost: None })?,
        };
        let bar = Bar::new("turns");
        let progress = |done, all| bar.show(done, all);
        let score = transcripts::score(&self.machine, &corpus, &labels, &order, &progress).await?;
        drop(bar);
        self.terminal.warn(&score.warnings);
        self.terminal.result(&score, |score| view::score(score, self.places()))?;
        Ok(match score.verdict {
            Standing::Measured | Standing::Pass => Exit::Done,
            Standing::Fail => Exit::Blocked,
            Standing::Inconclusive => Exit::Undecided,
        })
    }

    fn trend(&self, args: TrendArgs) -> anyhow::Result<Exit> {
        let labels = self.labels(&args.labels, Question::Redirect)?;
        let (selection, since) = Selection::from(args.which).around_change(args.from)?;
        let trend = transcripts::trend(&self.survey(selection, Detail::Counts)?, &labels, since);
        self.terminal.result(&trend, view::trend)?;
        Ok(if trend.verdict == Direction::Inconclusive { Exit::Undecided } else { Exit::Done })
    }
}
