//! A valid check: what the engine must know about it, and which module judges it.

mod build;

use tackroom_core::{Expr, Finding, Globs, Span};

use crate::expression::Covers;
use crate::pattern::Pattern;
use crate::ruling::{Ruling, finding};
use crate::script::Script;
use crate::swap::Suite;
use crate::trace::{self, Commands, Skills, Tools};
use crate::{
    Budget, Evidence, Tests, command, content, expression, intact, judge, paths, reading, swap,
};

/// The order in which checks are worth running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Cheap,
    Command,
    Judge,
}

#[derive(Clone, Debug)]
pub struct Check {
    name: String,
    span: Option<Span>,
    asks: bool,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Run(String),
    Tests(String),
    OriginalTests(Suite),
    FailsBefore(Suite),
    TestsIntact(Tests),
    TestsCanFail(Suite),
    TestedAfterEdit(Script),
    Expr(Expr),
    Covers(Covers),
    ReadFully(Globs),
    Unchanged(Globs),
    ChangedOnly(Globs),
    Protected { protected: Globs, except: Globs },
    ReadOnly,
    Tools(Tools),
    Skills(Skills),
    Commands(Commands),
    Includes(Vec<String>),
    Matches(Pattern),
    Excludes(Vec<String>),
    NoSecrets,
    Budget(Budget),
    Judge(String),
}

impl Check {
    /// Every step's implicit check.
    pub fn protect(protected: Globs, except: Globs) -> Self {
        Self::implicit("protected", Kind::Protected { protected, except })
    }

    /// The implicit check of `access: read`.
    pub fn read_only() -> Self {
        Self::implicit("read_only", Kind::ReadOnly)
    }

    fn implicit(name: &str, kind: Kind) -> Self {
        Self { name: name.to_owned(), span: None, asks: false, kind }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it was written, unless it is implicit.
    pub fn span(&self) -> Option<&Span> {
        self.span.as_ref()
    }

    /// Whether a failure goes to a person rather than back to the agent.
    pub fn asks(&self) -> bool {
        self.asks
    }

    /// Whether it means nothing unless an agent has run.
    pub fn needs_agent(&self) -> bool {
        matches!(
            self.kind,
            Kind::TestedAfterEdit(_)
                | Kind::ReadFully(_)
                | Kind::Tools(_)
                | Kind::Skills(_)
                | Kind::Commands(_)
                | Kind::Includes(_)
                | Kind::Matches(_)
                | Kind::Budget(Budget::CostUsd(_) | Budget::Turns(_))
        )
    }

    /// Whether it needs more of an agent than its final answer.
    pub fn reads_trace(&self) -> bool {
        self.needs_agent() && !matches!(self.kind, Kind::Includes(_) | Kind::Matches(_))
    }

    pub fn runs_tests(&self) -> bool {
        matches!(self.kind, Kind::Tests(_)) || self.swaps_files()
    }

    /// Whether it runs the tests on other files than those that are there.
    pub fn swaps_files(&self) -> bool {
        matches!(self.kind, Kind::OriginalTests(_) | Kind::FailsBefore(_) | Kind::TestsCanFail(_))
    }

    pub fn needs_grader(&self) -> bool {
        matches!(self.kind, Kind::Judge(_))
    }

    pub fn rubric(&self) -> Option<&str> {
        match &self.kind {
            Kind::Judge(rubric) => Some(rubric),
            _ => None,
        }
    }

    pub fn stage(&self) -> Stage {
        match self.kind {
            Kind::Judge(_) => Stage::Judge,
            Kind::Run(_) => Stage::Command,
            _ if self.runs_tests() => Stage::Command,
            _ => Stage::Cheap,
        }
    }

    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Expr(expr) => vec![expr],
            Kind::Covers(covers) => vec![&covers.list, &covers.items],
            _ => Vec::new(),
        }
    }

    pub fn budget(&self) -> Option<Budget> {
        match self.kind {
            Kind::Budget(budget) => Some(budget),
            _ => None,
        }
    }

    pub async fn judge(&self, evidence: &Evidence<'_>) -> Finding {
        finding(&self.name, self.rule(evidence).await)
    }

    async fn rule(&self, evidence: &Evidence<'_>) -> Ruling {
        let &Evidence { changes, trace, answer, scope, .. } = evidence;
        let root = evidence.desk.dir();
        match &self.kind {
            Kind::Run(script) => command::passes(script, evidence.inputs_key, evidence).await,
            Kind::Tests(script) => command::tests_pass(script, evidence).await,
            Kind::OriginalTests(suite) => swap::original_tests(suite, evidence).await,
            Kind::FailsBefore(suite) => swap::fails_before(suite, evidence).await,
            Kind::TestsIntact(tests) => intact::tests_intact(tests, evidence).await,
            Kind::TestsCanFail(suite) => intact::tests_can_fail(suite, evidence).await,
            Kind::TestedAfterEdit(test) => trace::tested_after_edit(test, trace, root),
            Kind::Expr(expr) => expression::holds(expr, scope),
            Kind::Covers(covers) => covers.rule(scope),
            Kind::ReadFully(files) => reading::read_fully(files, evidence).await,
            Kind::Unchanged(globs) => paths::unchanged(globs, changes),
            Kind::ChangedOnly(globs) => paths::changed_only(globs, changes),
            Kind::Protected { protected, except } => paths::protected(protected, except, changes),
            Kind::ReadOnly => paths::read_only(changes),
            Kind::Tools(tools) => tools.rule(trace, root),
            Kind::Skills(skills) => skills.rule(trace),
            Kind::Commands(commands) => commands.rule(trace),
            Kind::Includes(texts) => content::includes(texts, answer),
            Kind::Matches(pattern) => content::matches(pattern, answer),
            Kind::Excludes(texts) => {
                content::excludes(texts, answer, &content::additions(evidence).await?)
            }
            Kind::NoSecrets => {
                content::no_secrets(evidence.redactor, answer, &content::additions(evidence).await?)
            }
            Kind::Budget(budget) => budget.rule(trace, evidence.seconds),
            Kind::Judge(rubric) => judge::meets(rubric, evidence).await,
        }
    }
}
