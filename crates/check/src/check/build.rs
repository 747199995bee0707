//! Turns what a user wrote into a check, or says where it is wrong.

use tackroom_core::{Diagnostic, Diagnostics, Expr, Globs, Span, Spanned};

use super::{Check, Kind};
use crate::expression::Covers;
use crate::pattern::Pattern;
use crate::script::Script;
use crate::spec::{CommandsSpec, CoversSpec, List, OnFail, SkillsSpec, ToolsSpec};
use crate::swap::Suite;
use crate::trace::{Commands, Skills, Tools};
use crate::{Budget, CheckSpec, Tests};

type Built<T = Kind> = Result<T, Diagnostic>;

impl Check {
    pub fn new(spec: &Spanned<CheckSpec>, tests: &Tests) -> Result<Self, Diagnostics> {
        let mut given = given(spec, tests).into_iter().flatten().collect::<Vec<_>>();
        given.sort_by_key(|(_, span, _)| span.position());
        let mut given = given.into_iter();
        let Some((key, _, kind)) = given.next() else {
            let error = spec.span.error("this item names no check");
            return Err(error.help("write one such as `tests: true` or `run: COMMAND`").into());
        };
        if let Some((second, span, _)) = given.next() {
            let error = span.error(format!("`{key}` and `{second}` are two checks in one item"));
            return Err(error.help("start each check with its own `-`").into());
        }
        Ok(Self {
            name: spec.name.as_ref().map(text).transpose()?.unwrap_or_else(|| key.to_owned()),
            span: Some(spec.span.clone()),
            asks: spec.on_fail == Some(OnFail::Ask),
            kind: kind?,
        })
    }
}

/// For each check key that is present: its name, its place, and what it builds.
fn given<'a>(spec: &'a CheckSpec, project: &Tests) -> Vec<Option<(&'static str, &'a Span, Built)>> {
    macro_rules! keys {
        ($($key:ident($value:ident) => $kind:expr,)*) => {
            vec![$(spec.$key.as_ref().map(|$value| (stringify!($key), &$value.span, $kind)),)*]
        };
    }
    keys! {
        run(script) => run(script, project),
        tests(flag) => test_command(flag, project).map(Kind::Tests),
        original_tests(flag) => suite(flag, project).map(Kind::OriginalTests),
        fails_before(flag) => suite(flag, project).map(Kind::FailsBefore),
        tests_intact(flag) => on(flag).map(|()| Kind::TestsIntact(project.clone())),
        tests_can_fail(flag) => suite(flag, project).map(Kind::TestsCanFail),
        tested_after_edit(flag) =>
            test_command(flag, project).map(|test| Kind::TestedAfterEdit(Script::parse(&test))),
        expr(source) => Expr::parse(source).map(Kind::Expr),
        covers(spec) => covers(spec),
        read_fully(list) => globs(list).map(Kind::ReadFully),
        unchanged(list) => globs(list).map(Kind::Unchanged),
        changed_only(list) => globs(list).map(Kind::ChangedOnly),
        tools(spec) => tools(spec, project),
        skills(spec) => skills(spec),
        commands(spec) => commands(spec, project),
        includes(list) => each(list, text).map(Kind::Includes),
        matches(pattern) => regex(pattern).map(Kind::Matches),
        excludes(list) => each(list, text).map(Kind::Excludes),
        no_secrets(flag) => on(flag).map(|()| Kind::NoSecrets),
        max_cost_usd(usd) => budget(usd.value, &usd.span, Budget::CostUsd(usd.value)),
        max_seconds(time) => budget(time.value, &time.span, Budget::Seconds(time.value)),
        max_turns(turns) => budget(turns.value.into(), &turns.span, Budget::Turns(turns.value)),
        judge(rubric) => text(rubric).map(Kind::Judge),
    }
}

fn run(script: &Spanned<String>, tests: &Tests) -> Built {
    let script = tackroom_core::script(script)?;
    Ok(match &tests.command {
        Some(test) if test.trim() == script.trim() => Kind::Tests(test.clone()),
        _ => Kind::Run(script),
    })
}

fn on(flag: &Spanned<bool>) -> Built<()> {
    if flag.value {
        return Ok(());
    }
    Err(flag.span.error("a check cannot be `false`").help("to go without it, remove the item"))
}

fn test_command(flag: &Spanned<bool>, tests: &Tests) -> Built<String> {
    on(flag)?;
    needs_test_command(&flag.span, tests)
}

fn needs_test_command(span: &Span, tests: &Tests) -> Built<String> {
    tests.command.clone().filter(|command| !command.trim().is_empty()).ok_or_else(|| {
        span.error("this check needs the project's test command")
            .help("set `test` in .tackroom/tackroom.yaml")
    })
}

fn suite(flag: &Spanned<bool>, tests: &Tests) -> Built<Suite> {
    let command = test_command(flag, tests)?;
    // Rust marks its tests itself.
    let cargo = Script::parse(&command).calls().iter().any(|call| call.program() == "cargo");
    if tests.files.is_empty() && !cargo {
        let error = flag.span.error("this check needs to know which files are tests");
        return Err(error.help("set `test_files` in .tackroom/tackroom.yaml"));
    }
    Ok(Suite { command, files: tests.files.clone() })
}

fn covers(spec: &CoversSpec) -> Built {
    let (list, items) = (Expr::parse(&spec.list)?, Expr::parse(&spec.items)?);
    Ok(Kind::Covers(Covers { list, items, allow_empty: spec.allow_empty }))
}

fn tools(spec: &Spanned<ToolsSpec>, tests: &Tests) -> Built {
    let ToolsSpec { used, never, only, order, mentions } = &spec.value;
    let rules = "`used`, `never`, `only`, `order` or `mentions`";
    some_rule(&spec.span, &[used, never, only, order, mentions], rules)?;
    Ok(Kind::Tools(Tools {
        used: optional(used, text)?,
        never: optional(never, text)?,
        only: optional(only, text)?,
        order: optional(order, text)?,
        mentions: optional(mentions, text)?,
        test: tests.command.as_deref().map(Script::parse),
    }))
}

fn skills(spec: &Spanned<SkillsSpec>) -> Built {
    let SkillsSpec { used, never } = &spec.value;
    some_rule(&spec.span, &[used, never], "`used` or `never`")?;
    Ok(Kind::Skills(Skills { used: optional(used, text)?, never: optional(never, text)? }))
}

fn commands(spec: &Spanned<CommandsSpec>, tests: &Tests) -> Built {
    let CommandsSpec { ran, never } = &spec.value;
    some_rule(&spec.span, &[ran, never], "`ran` or `never`")?;
    let (ran, never) = (optional(ran, regex)?, optional(never, regex)?);
    Ok(Kind::Commands(Commands { ran, never, test: tests.command.clone() }))
}

fn budget(limit: f64, span: &Span, budget: Budget) -> Built {
    if limit.is_finite() && limit > 0.0 {
        return Ok(Kind::Budget(budget));
    }
    Err(span.error("a budget must be a number above 0"))
}

fn some_rule(span: &Span, rules: &[&Option<List>], keys: &str) -> Built<()> {
    if rules.iter().any(|rule| rule.is_some()) {
        return Ok(());
    }
    Err(span.error("this check has no rule").help(format!("give it {keys}")))
}

fn globs(list: &List) -> Built<Globs> {
    each(list, text)?;
    Globs::parse(list)
}

fn optional<T>(list: &Option<List>, build: fn(&Spanned<String>) -> Built<T>) -> Built<Vec<T>> {
    list.as_ref().map_or_else(|| Ok(Vec::new()), |list| each(list, build))
}

fn each<T>(list: &List, build: fn(&Spanned<String>) -> Built<T>) -> Built<Vec<T>> {
    if list.is_empty() {
        return Err(list.span.error("this list is empty").help("add an entry, or remove it"));
    }
    list.iter().map(build).collect()
}

fn text(text: &Spanned<String>) -> Built<String> {
    if text.trim().is_empty() {
        return Err(text.span.error("this may not be empty"));
    }
    Ok(text.value.clone())
}

fn regex(pattern: &Spanned<String>) -> Built<Pattern> {
    text(pattern)?;
    Pattern::new(pattern)
}
