//! The cases that are conversations.

use tackroom_chat::scenario::{Scenario, ScenarioSpec};
use tackroom_check::{Check, Stage};
use tackroom_core::Diagnostics;

use super::CaseSpec;

impl CaseSpec {
    /// Its scenario, if it is one.
    pub(super) fn take_scenario(
        &mut self,
        checks: &[Check],
    ) -> Result<Option<Scenario>, Diagnostics> {
        let spec = ScenarioSpec {
            user: self.user.take(),
            state: self.state.take().map(|state| *state),
            turns: self.turns.take(),
            simulate: self.simulate.take().map(|simulate| *simulate),
            fixtures: self.fixtures.take(),
            expect: self.expect.take().map(|expect| *expect),
        };
        let Some(scenario) = Scenario::new(spec)? else { return Ok(None) };
        let mut found = Diagnostics::default();
        let idle_keys = [
            ("prompt", self.prompt.is_some()),
            ("flow", self.flow.is_some()),
            ("step", self.step.is_some()),
            ("with", self.with.is_some()),
            ("steps", self.steps.is_some()),
            ("agent", self.agent.is_some()),
            ("output", self.output.is_some()),
            ("decision", self.decision.is_some()),
            ("workspace", self.workspace.is_some()),
            ("files", !self.files.is_empty()),
        ];
        for (key, _) in idle_keys.into_iter().filter(|(_, is_given)| *is_given) {
            found.push(
                self.id
                    .span
                    .error(format!("this case is a scenario, in which `{key}` has no effect")),
            );
        }
        for span in
            checks.iter().filter(|check| check.stage() == Stage::Command).filter_map(Check::span)
        {
            found.push(span.error("a scenario has no workspace to run a command in"));
        }
        if checks.is_empty() && !scenario.expects_anything() {
            let unfailing = self.id.span.error("nothing could fail this scenario");
            found.push(unfailing.help("give it `expect`, a `rubric` or a check"));
        }
        found.or(Some(scenario))
    }
}
