//! The moves of a step that is made of others: calling its flow, and gathering what came of it.

use serde_json::{Value, json};
use tackroom_core::{Activity, EventKind, Part, Reply, Work, text};

use super::attempt::MAX_ANSWER_BYTES;
use super::driver::Driver;
use super::error::Halt;
use super::visit::answer;
use crate::Flow;
use crate::definition::Step;
use crate::scope::Wanted;
use crate::state::Visit;

const TITLE_CHARS: usize = 72;

impl<'a> Driver<'a> {
    pub(super) async fn list(&mut self, step: &'a Step) -> Result<(), Halt> {
        let Some((call, list)) = step.call().and_then(|call| Some((call, call.for_each.as_ref()?)))
        else {
            return Ok(());
        };
        let mut scope = self.scope(Some(step), Wanted::everything()).await?;
        let items = list.eval(&scope)?;
        // An item that does not fit is found now, rather than after those before it were paid for.
        for item in items.iter().enumerate() {
            call.arguments(&mut scope, Some(item)).map_err(|error| {
                Halt::error(format!(
                    "item {} of step `{}` does not fit: {error}",
                    item.0 + 1,
                    step.id
                ))
            })?;
        }
        self.note(Some(step), EventKind::Listed { items });
        Ok(())
    }

    pub(super) async fn call(&mut self, step: &'a Step) -> Result<(), Halt> {
        let Some(call) = step.call() else { return Ok(()) };
        let mut scope = self.scope(Some(step), Wanted::everything()).await?;
        let Visit { items, returns, .. } = self.visit(step);
        let index = returns.len();
        let item = items.as_ref().and_then(|items| Some((index, items.get(index)?)));
        let arguments = call.arguments(&mut scope, item)?;
        let part = arguments.task.map(|body| Part {
            number: index + 1,
            of: items.as_ref().map_or(1, Vec::len),
            work: Work { id: self.state().start.work.id.clone(), title: self.title(&body), body },
        });
        let (flow, inputs) = (call.flow.name.clone(), arguments.inputs.into());
        self.note(Some(step), EventKind::Called { flow, inputs, part });
        Ok(())
    }

    /// Secrets go first, since half of one would no longer be recognised.
    fn title(&self, task: &str) -> String {
        let task = self.run.journal.redactor().text(task);
        text::headline(&task, TITLE_CHARS).replace(char::is_control, " ")
    }

    pub(super) async fn give_back(&mut self, flow: &Flow) -> Result<(), Halt> {
        let output = match &flow.output {
            Some(output) => Some(output.eval(&self.scope(None, Wanted::everything()).await?)?),
            None => None,
        };
        self.note(None, EventKind::Returned { output });
        Ok(())
    }

    /// Whether no flow around `step` has more to do or to judge. If one has, a notice says so.
    pub(super) fn may_deliver(&mut self, step: &'a Step) -> bool {
        let mut callers = self.flow.path_to(&step.id);
        callers.pop();
        let Some(caller) = callers.iter().find(|caller| !caller.ends_its_flow()) else {
            return true;
        };
        let text = format!(
            "nothing is delivered here, since step `{}` is still to be judged or followed by others: \
             its flow needs a `sync` and a `deliver` of its own",
            caller.id
        );
        self.note(Some(step), EventKind::Agent(Activity::Notice { text }));
        false
    }

    pub(super) fn join(&mut self, step: &'a Step) {
        let reply = match step.call() {
            Some(call) => of_returns(self.visit(step), call.flow.output.is_some()),
            None => {
                of_branches(&Vec::from_iter(step.branches().iter().map(|it| (it, self.visit(it)))))
            }
        };
        let reply = Reply { text: text::clip(&reply.text, MAX_ANSWER_BYTES).into_owned(), ..reply };
        self.note(Some(step), EventKind::Joined { reply });
    }
}

fn of_returns(visit: &Visit, has_output: bool) -> Reply {
    let mut outputs = visit.returns.iter().map(|back| back.output.clone().unwrap_or_default());
    let output = if visit.items.is_some() { Some(outputs.collect()) } else { outputs.next() };
    let logs: Vec<_> = visit.returns.iter().map(|back| back.log.trim_end()).collect();
    Reply { text: logs.join("\n\n"), output: output.filter(|_| has_output), failure: None }
}

fn of_branches(branches: &[(&Step, &Visit)]) -> Reply {
    let (mut results, mut logs, mut failed) = (Vec::new(), Vec::new(), Vec::new());
    for (step, visit) in branches {
        let (id, ok) = (step.id.name(), visit.ended_ok() == Some(true));
        results.push(json!({ "id": id, "ok": ok, "log": visit.log(), "output": visit.output() }));
        let heading = format!("`{id}` is {}", if ok { "ok" } else { "not ok" });
        logs.push(format!("{heading}\n{}", answer(step, visit)).trim_end().to_owned());
        failed.extend((!ok).then_some(heading));
    }
    Reply {
        text: logs.join("\n\n"),
        output: Some(Value::Array(results)),
        failure: (!failed.is_empty()).then(|| failed.join(", ")),
    }
}
