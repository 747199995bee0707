//! A model that gives the replies of a YAML file, in order, or each `when` its cue is said.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Deserialize;
use serde_json::{Map, Value};
use tackroom_core::{Cost, Diagnostic, Diagnostics, Source, Spanned, Spend, Usage, text, yaml};

use crate::{Answer, Call, Ending, Failure, Format, Message, Question, Said};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ReplySpec {
    when: Option<String>,
    say: Option<String>,
    call: Option<String>,
    with: Option<Map<String, Value>>,
    #[serde(default)]
    calls: Vec<CallSpec>,
    output: Option<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct CallSpec {
    call: String,
    #[serde(default)]
    with: Map<String, Value>,
}

#[derive(Debug)]
struct Reply {
    cue: Option<String>,
    say: String,
    calls: Vec<CallSpec>,
    output: Option<Value>,
}

impl Reply {
    fn new(Spanned { value: spec, span }: Spanned<ReplySpec>) -> Result<Self, Diagnostic> {
        let endings = [spec.call.is_some(), !spec.calls.is_empty(), spec.output.is_some()];
        let problem = match endings.into_iter().filter(|given| *given).count() {
            _ if spec.with.is_some() && spec.call.is_none() => "`with` needs a `call` beside it",
            0 if spec.say.is_none() => "a reply needs `say`, `call`, `calls` or `output`",
            2.. => "a reply takes only one of `call`, `calls` and `output`",
            _ => {
                let with = spec.with.unwrap_or_default();
                let calls = spec.call.map_or(spec.calls, |call| vec![CallSpec { call, with }]);
                let say = spec.say.unwrap_or_default();
                return Ok(Self { cue: spec.when, say, calls, output: spec.output });
            }
        };
        Err(span.error(problem))
    }
}

#[derive(Debug)]
pub(crate) struct Script {
    /// Relative to the repository.
    pub(crate) file: PathBuf,
    replies: Vec<Reply>,
    used: AtomicUsize,
}

impl Script {
    /// The file that `name` means, relative to `root`.
    pub(crate) fn locate(root: &Path, name: &Spanned<String>) -> Result<PathBuf, Diagnostic> {
        Source::locate(root, &[".tackroom", ""], name).ok_or_else(|| {
            (name.span.error(format!("there is no script `{}` in the repository", name.value)))
                .help("its path is relative to .tackroom/, or else to the repository")
        })
    }

    pub(crate) fn load(root: &Path, file: PathBuf) -> Result<Self, Diagnostics> {
        let source = Source::read(root, &file)?;
        let specs: Vec<Spanned<ReplySpec>> = yaml::parse(&source)?;
        let mut found = Diagnostics::default();
        if specs.is_empty() {
            found.push(
                source.whole().error("this script has no replies").help("add `- say: Done.`"),
            );
        }
        if let Some(odd) = specs.iter().find(|spec| spec.when.is_some() != specs[0].when.is_some())
        {
            let mixed = odd.span.error("either every reply of a script has `when`, or none has");
            found.push(mixed.help("`when: \"\"` fits whatever is said"));
        }
        let replies = specs.into_iter().filter_map(|spec| found.take(Reply::new(spec))).collect();
        found.or(Self { file, replies, used: AtomicUsize::new(0) })
    }

    /// What the trace calls it.
    pub(crate) fn name(&self) -> String {
        format!("script:{}", self.file.display())
    }

    pub(crate) fn continue_after(&self, spent: &[&Spend]) {
        let name = Some(self.name());
        let own = spent.iter().filter(|spend| spend.model == name);
        self.used.store(own.map(|spend| spend.calls as usize).sum(), Ordering::SeqCst);
    }

    fn reply(&self, number: usize, question: &Question<'_>) -> Result<&Reply, String> {
        let file = self.file.display();
        if self.replies.iter().all(|reply| reply.cue.is_none()) {
            let calls = text::count(self.replies.len(), "model call");
            let ran_out =
                || format!("the script {file} has run out after {calls}; add a reply to it");
            return self.replies.get(number).ok_or_else(ran_out);
        }
        let last = match question.messages.last() {
            Some(Message::User { texts, .. }) => texts.last().map_or("", String::as_str),
            _ => "",
        };
        // A conversation quotes what its user said.
        let said = serde_json::from_str(last).unwrap_or_else(|_| last.to_owned());
        let fits = |reply: &&Reply| reply.cue.as_ref().is_some_and(|cue| said.contains(cue));
        self.replies.iter().find(fits).ok_or_else(|| {
            format!("no `when` of the script {file} is in {:?}", text::headline(&said, 200))
        })
    }

    pub(crate) fn answer(&self, question: &Question<'_>) -> Result<Answer, Failure> {
        let number = self.used.fetch_add(1, Ordering::SeqCst);
        let reply = self.reply(number, question).map_err(|reason| Failure::Broken { reason })?;
        let call = |place: usize, name: &str, input| Call {
            id: format!("call_{}_{}", number + 1, place + 1),
            name: name.to_owned(),
            input,
        };
        let calls = reply.calls.iter().enumerate();
        let calls = calls.map(|(place, spec)| call(place, &spec.call, spec.with.clone().into()));
        let mut said = Said { text: reply.say.clone(), calls: calls.collect(), ..Said::default() };
        // An output takes the road that a real model's would.
        match (reply.output.clone(), question.format) {
            (None, _) => {}
            (Some(value), None) => said.text = value.to_string(),
            (Some(value), Some(format)) if question.tools.is_empty() => {
                said.text = format.wrap(value).to_string();
            }
            (Some(value), Some(format)) => {
                said.calls.push(call(0, Format::TOOL, format.wrap(value)))
            }
        }
        let spend = Spend {
            model: Some(self.name()),
            calls: 1,
            usage: Usage::default(),
            cost: Cost::ZERO,
            latency_ms: None,
        };
        Ok(Answer { said, ending: Ending::Complete, spend })
    }
}
