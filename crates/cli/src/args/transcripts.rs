//! The arguments of `transcripts`.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{ArgGroup, Args, Subcommand, ValueEnum, value_parser};
use jiff::tz::TimeZone;
use tackroom_project::transcripts::{Day, Selection};
use tackroom_transcript::{Agent, Kind, Measure, Question};

use super::{dollars, share};

#[derive(Debug, Args)]
pub(crate) struct TranscriptsArgs {
    #[command(subcommand)]
    pub(crate) command: TranscriptsCommand,
}

#[derive(Debug, Subcommand)]
pub(crate) enum TranscriptsCommand {
    /// Rank conversations by cost, time, failures, interrupts and corrections
    List(ListArgs),
    /// Add up turns, tool calls, tokens and cost, by day, project and model
    Stats(StatsArgs),
    /// Print what people typed
    Turns(TurnsArgs),
    /// Mark turns against a question, from the keyboard or by a model
    Label(LabelArgs),
    /// Have a model sort redirects and feedback notes into kinds of drift
    Families(FamiliesArgs),
    /// Measure patterns or a hook against the labels
    Score(Box<ScoreArgs>),
    /// Compare redirects and feedback notes before and after a date
    Trend(TrendArgs),
}

/// Which transcripts.
#[derive(Debug, Args)]
pub(crate) struct Which {
    /// Transcripts, or folders of them [default: those of claude and codex]
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Only conversations in this folder, or in a folder of this name
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Only those of this agent
    #[arg(long, value_enum)]
    agent: Option<AgentName>,
    /// Only from this day on, as in 2026-03-01
    #[arg(long, value_name = "DATE")]
    pub(crate) since: Option<Day>,
    /// Only up to and including this day
    #[arg(long, value_name = "DATE")]
    until: Option<Day>,
}

#[derive(Debug, Args)]
pub(crate) struct ListArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    /// What to rank by
    #[arg(long, value_enum, default_value_t)]
    pub(crate) by: Ranking,
    /// The most conversations to list [default: 20, or all with --json]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub(crate) limit: Option<usize>,
    #[command(flatten)]
    pub(crate) labels: LabelsFile,
}

#[derive(Debug, Args)]
pub(crate) struct StatsArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    /// Show this table alone, with all its rows
    #[arg(long, value_enum)]
    pub(crate) by: Option<Breakdown>,
}

#[derive(Debug, Args)]
pub(crate) struct TurnsArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    #[command(flatten)]
    pub(crate) kinds: Kinds,
}

#[derive(Debug, Args)]
pub(crate) struct LabelArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    #[command(flatten)]
    pub(crate) kinds: Kinds,
    #[command(flatten)]
    pub(crate) labels: LabelsFile,
    #[command(flatten)]
    pub(crate) question: QuestionArg,
    /// Who answers. A model is sent each turn, and the end of the agent's message before it
    #[arg(
        long,
        value_enum,
        default_value = "person",
        default_value_if("model", clap::builder::ArgPredicate::IsPresent, "model")
    )]
    pub(crate) by: Answerer,
    /// Go through the turns that only a model has labelled, to check them
    #[arg(long)]
    pub(crate) review: bool,
    /// Stop after this many turns
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub(crate) limit: Option<usize>,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    /// How many calls to the model run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    pub(crate) jobs: u16,
}

#[derive(Debug, Args)]
pub(crate) struct FamiliesArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    #[command(flatten)]
    pub(crate) labels: LabelsFile,
    /// Where to keep them [default: beside the labels]
    #[arg(long, value_name = "FILE")]
    pub(crate) families: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("trigger").required(true).multiple(true)))]
pub(crate) struct ScoreArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    /// A regular expression. Of several, any may match
    #[arg(long, value_name = "REGEX", group = "trigger", allow_hyphen_values = true)]
    pub(crate) pattern: Vec<String>,
    /// A file of regular expressions, one a line
    #[arg(long, value_name = "FILE", group = "trigger")]
    pub(crate) patterns: Vec<PathBuf>,
    /// Let the patterns match either case
    #[arg(long, short)]
    pub(crate) ignore_case: bool,
    /// A UserPromptSubmit hook's command, which is run for each turn
    #[arg(long, value_name = "CMD", group = "trigger", conflicts_with_all = ["pattern", "patterns", "ignore_case"])]
    pub(crate) hook: Option<String>,
    /// How long the hook may take over one turn
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    pub(crate) timeout: u32,
    /// How many turns the hook gets at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    pub(crate) jobs: u16,
    #[command(flatten)]
    pub(crate) labels: LabelsFile,
    #[command(flatten)]
    pub(crate) question: QuestionArg,
    /// Set aside a transcript, folder or session that the trigger was written from
    #[arg(long, value_name = "PATH|ID")]
    pub(crate) derived_from: Vec<PathBuf>,
    /// What `families` wrote [default: the file beside the labels]
    #[arg(long, value_name = "FILE")]
    pub(crate) families: Option<PathBuf>,
    /// Fail if recall is below this share, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) min_recall: Option<f64>,
    /// Fail if precision is below this share, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) min_precision: Option<f64>,
    /// How many misses and false alarms to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub(crate) examples: usize,
    /// The primer to compare with [default: the project's]
    #[arg(long, value_name = "FILE")]
    pub(crate) primer: Option<PathBuf>,
    /// Send this many turns to the model, to time it as a classifier
    #[arg(long, value_name = "N")]
    pub(crate) time_model: Option<usize>,
    /// The model to time [default: the project's]
    #[arg(long, value_name = "NAME", requires = "time_model")]
    pub(crate) model: Option<String>,
}

#[derive(Debug, Args)]
#[command(mut_arg("since", |since| since.required(true).help("When the harness changed, as in 2026-03-01")))]
pub(crate) struct TrendArgs {
    #[command(flatten)]
    pub(crate) which: Which,
    /// Where the period before begins [default: with the oldest transcript]
    #[arg(long, value_name = "DATE")]
    pub(crate) from: Option<Day>,
    #[command(flatten)]
    pub(crate) labels: LabelsFile,
}

#[derive(Debug, Args)]
pub(crate) struct LabelsFile {
    /// The file of labels [default: one in the state folder]
    #[arg(long = "labels", value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct QuestionArg {
    /// What the labels answer with yes or no [default: is this a redirect?]
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    question: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct ModelArgs {
    /// Ask this model [default: the project's `model`, or else claude]
    #[arg(long, value_name = "NAME")]
    pub(crate) model: Option<String>,
    /// Start no call once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}

#[derive(Debug, Args)]
pub(crate) struct Kinds {
    /// Which kinds of turn, separated by commas
    #[arg(long, value_enum, value_delimiter = ',', default_value = "prompt,queued")]
    kind: Vec<KindName>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum AgentName {
    Claude,
    Codex,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum KindName {
    Prompt,
    /// Typed while the agent worked
    Queued,
    /// Said beside a tool's result, as in a refusal
    Aside,
    /// A slash or shell command
    Command,
    /// The prompt of `claude -p` or `codex exec`
    Headless,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum Ranking {
    /// The next five together
    #[default]
    Trouble,
    Cost,
    Time,
    Failures,
    Interrupts,
    Corrections,
    Recent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Breakdown {
    Day,
    Project,
    Model,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Answerer {
    Person,
    Model,
}

impl From<Which> for Selection {
    fn from(Which { paths, project, agent, since, until }: Which) -> Self {
        let agent = agent.map(|name| match name {
            AgentName::Claude => Agent::Claude,
            AgentName::Codex => Agent::Codex,
        });
        Self { paths, project, agent, since, until, zone: TimeZone::system() }
    }
}

impl From<QuestionArg> for Question {
    fn from(arg: QuestionArg) -> Self {
        arg.question.map_or(Self::Redirect, Self::Other)
    }
}

impl From<Kinds> for Vec<Kind> {
    fn from(kinds: Kinds) -> Self {
        let kind = |name| match name {
            KindName::Prompt => Kind::Prompt,
            KindName::Queued => Kind::Queued,
            KindName::Aside => Kind::Aside,
            KindName::Command => Kind::Command,
            KindName::Headless => Kind::Headless,
        };
        kinds.kind.into_iter().map(kind).collect()
    }
}

impl From<Ranking> for Measure {
    fn from(ranking: Ranking) -> Self {
        match ranking {
            Ranking::Trouble => Self::Trouble,
            Ranking::Cost => Self::Cost,
            Ranking::Time => Self::Time,
            Ranking::Failures => Self::Failures,
            Ranking::Interrupts => Self::Interrupts,
            Ranking::Corrections => Self::Corrections,
            Ranking::Recent => Self::Recent,
        }
    }
}
