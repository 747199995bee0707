//! ATIF and OTLP, from traces in the shapes that each kind of agent reports.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use tackroom_agent::{Agent, Request, Signal, Sink};
use tackroom_core::{Event, Source, yaml};
use tackroom_eval::export::{atif, otlp};
use tackroom_host::Host;
use tackroom_model::Models;
use tackroom_testkit::{Provider, Reply, Repo, Scratch};

/// Events a second apart.
#[derive(Default)]
struct Trace(Vec<Event>);

impl Trace {
    fn started() -> Self {
        let mut trace = Self::default();
        let start = json!({
            "type": "run_started", "run": "r1", "flow": "fix", "checkout": "/repo", "base": "c",
            "work": { "id": "1", "title": "Mend it", "body": "" }, "base_tree": "t", "left_out": 0,
            "branch": "b", "worktree": "/w", "harness": { "hash": "h", "commit": "c" },
            "version": "1.2.3",
        });
        trace.add("", [start]);
        trace
    }

    fn add(&mut self, step: &str, events: impl IntoIterator<Item = Value>) {
        for mut event in events {
            let at = jiff::Timestamp::from_second(1_800_000_000 + self.0.len() as i64).unwrap();
            (event["at"], event["worked_ms"]) = (json!(at), json!(0));
            if !step.is_empty() {
                (event["step"], event["visit"]) = (json!(step), json!(1));
            }
            self.0.push(serde_json::from_value(event).unwrap());
        }
    }
}

fn visit() -> Value {
    json!({ "type": "visit_started", "before": "t", "may_write": true })
}

fn attempt(number: u32, agent: &str) -> [Value; 3] {
    [
        json!({ "type": "attempt_started", "attempt": number, "agent": agent }),
        json!({ "type": "session", "agent": agent, "version": "9", "model": format!("{agent}-model") }),
        text("prompt", "Do it"),
    ]
}

fn text(kind: &str, text: &str) -> Value {
    json!({ "type": kind, "text": text })
}

fn call(id: &str, input: Value) -> Value {
    json!({ "type": "tool_call", "id": id, "name": "shell", "input": input })
}

fn result(id: &str, ok: bool) -> Value {
    json!({ "type": "tool_result", "id": id, "ok": ok, "output": format!("output of {id}") })
}

fn spent(kind: &str, calls: u32, cost: Value) -> Value {
    let usage = json!({ "input": 10, "output": 1, "cache_read": 5, "cache_write": 2 });
    json!({ "type": kind, "calls": calls, "usage": usage, "cost": cost })
}

fn ended(text: &str) -> Value {
    json!({ "type": "attempt_ended", "tree": "t", "reply": { "text": text } })
}

fn checked(name: &str, verdict: &str) -> Value {
    json!({ "type": "checked", "name": name, "verdict": verdict, "log": "its log" })
}

/// claude reports tokens first, and is retried. codex reports them last, is cut short, and is undone.
fn long_run(last_cost: Value) -> Vec<Event> {
    let paid = |calls| spent("spent", calls, json!({ "known": 0.25 }));
    let mut trace = Trace::started();
    trace.add("fix", [visit()].into_iter().chain(attempt(1, "claude")));
    trace.add(
        "fix",
        [paid(1), text("reasoning", "Think"), call("a", json!({})), call("b", json!({}))],
    );
    trace.add("fix", [paid(0), result("b", false), result("a", true)]);
    trace.add("fix", [paid(1), text("message", "First"), ended("First"), checked("tests", "fail")]);
    trace.add("fix", attempt(2, "claude"));
    trace.add("fix", [paid(1), text("message", "Second"), ended("Second")]);
    let graded = spent("graded", 1, json!({ "known": 0.25 }));
    trace.add(
        "fix",
        [json!({ "type": "checking", "name": "judge" }), graded, checked("judge", "pass")],
    );
    let keep = trace.0.len();
    trace.add("review", [visit()].into_iter().chain(attempt(1, "codex")));
    trace.add("review", [call("a", json!("a script")), paid(1), call("inner", json!({}))]);
    trace.add("review", [result("inner", true), json!({ "type": "attempt_cut", "tree": "t" })]);
    trace.add("", [json!({ "type": "rewound", "keep": keep })]);
    trace.add("review", [visit()].into_iter().chain(attempt(1, "codex")));
    trace.add("review", [call("c", json!({})), paid(1), result("c", true), result("stray", true)]);
    trace.add("review", [text("message", "Fine"), spent("spent", 1, last_cost), ended("Fine")]);
    trace.add("", [json!({ "type": "run_stopped", "status": "blocked", "reason": "no route" })]);
    trace.0
}

fn without_an_agent() -> Vec<Event> {
    let mut trace = Trace::started();
    trace.add(
        "build",
        [visit(), json!({ "type": "attempt_started", "attempt": 1 }), ended("built")],
    );
    trace.0
}

/// Every run here, stopped at every moment.
fn all_traces() -> Vec<Vec<Event>> {
    let runs = [long_run(json!("unknown")), without_an_agent()];
    runs.iter().flat_map(|run| (0..=run.len()).map(|end| run[..end].to_vec())).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn spans(trace: &[Event]) -> Vec<Value> {
    items(&otlp(trace)["resourceSpans"][0]["scopeSpans"][0]["spans"]).to_vec()
}

fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a Value> {
    let pair = items(&span["attributes"]).iter().find(|pair| pair["key"] == key)?;
    pair["value"].as_object()?.values().next()
}

fn seconds(span: &Value) -> [u64; 2] {
    let nanos = |key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
    ["startTimeUnixNano", "endTimeUnixNano"].map(|key| nanos(key) / 1_000_000_000 - 1_800_000_000)
}

#[test]
fn a_model_call_is_one_step_with_its_tool_calls_and_their_results() {
    let trajectory = atif(&long_run(json!({ "known": 0.25 })));
    let steps = items(&trajectory["steps"]).iter().filter(|step| step["source"] == "agent");
    let ids = |list: &Value, key: &str| {
        Vec::from_iter(items(list).iter().map(|it| it[key].as_str().unwrap())).join("+")
    };
    let rows = steps.map(|step| {
        json!([
            step["model_name"],
            step["reasoning_content"],
            step["message"],
            ids(&step["tool_calls"], "tool_call_id"),
            ids(&step["observation"]["results"], "source_call_id"),
            step["metrics"]["prompt_tokens"],
            step["extra"]["rewound"],
        ])
    });
    let expected = json!([
        ["claude-model", "Think", "", "a+b", "a+b", 34, null],
        ["claude-model", null, "First", "", "", 17, null],
        ["claude-model", null, "Second", "", "", 17, null],
        ["codex-model", null, "", "a+inner", "inner", 17, true],
        ["codex-model", null, "", "c", "c", 17, null],
        ["codex-model", null, "Fine", "", "", 17, null],
    ]);
    assert_eq!(rows.collect::<Value>(), expected);
    assert_eq!(trajectory["final_metrics"]["total_cost_usd"], 2.0);
    assert_eq!(items(&trajectory["agent"]["extra"]["agents"]).len(), 2);
    assert!(trajectory.to_string().contains("output of stray"));
}

#[test]
fn an_unknown_cost_is_left_out_and_an_estimate_is_marked() {
    let unknown = long_run(json!("unknown"));
    assert_eq!(atif(&unknown)["final_metrics"].get("total_cost_usd"), None);
    assert_eq!(attribute(&spans(&unknown)[0], "tackroom.cost_usd"), None);
    let estimated = long_run(json!({ "estimate": 0.25 }));
    assert_eq!(atif(&estimated)["final_metrics"]["extra"]["cost_is_estimate"], true);
    assert_eq!(attribute(&spans(&estimated)[0], "tackroom.cost_is_estimate"), Some(&json!(true)));
}

#[test]
fn spans_follow_the_shape_of_the_run() {
    let all = spans(&long_run(json!({ "known": 0.25 })));
    let parent = |span: &&Value| all.iter().find(|it| it["spanId"] == span["parentSpanId"]);
    let lines = all.iter().map(|span| {
        let indent = "  ".repeat(std::iter::successors(parent(&span), parent).count());
        let facts = ["gen_ai.usage.input_tokens", "error.type", "tackroom.rewound"]
            .map(|key| attribute(span, key).map(|it| format!(" {key}={it}")).unwrap_or_default());
        format!(
            "{indent}{} {:?}{}\n",
            span["name"].as_str().unwrap(),
            seconds(span),
            facts.concat()
        )
    });
    insta::assert_snapshot!(lines.collect::<String>());
    assert!(!json!(all).to_string().contains("output of"));
}

#[test]
fn at_any_moment_spans_lie_within_their_parents_and_keep_their_ids() {
    let whole = spans(&long_run(json!("unknown")));
    for trace in all_traces() {
        let all = spans(&trace);
        let ids = BTreeSet::from_iter(all.iter().map(|span| span["spanId"].as_str()));
        assert_eq!(ids.len(), all.len());
        for span in all.iter().skip(1) {
            let parent = all.iter().find(|it| it["spanId"] == span["parentSpanId"]).unwrap();
            let ([start, end], [from, to]) = (seconds(span), seconds(parent));
            assert!(from <= start && start <= end && end <= to, "{span} in {parent}");
            assert!(whole.iter().any(|it| it["spanId"] == span["spanId"]), "{span}");
        }
    }
}

#[test]
#[ignore = "needs harbor"]
fn harbors_validator_accepts_every_trajectory() {
    const VALIDATE: &str = "
import sys
from harbor.utils.trajectory_validator import TrajectoryValidator
for file in sys.argv[1:]:
    validator = TrajectoryValidator()
    print('valid' if validator.validate(file) else validator.errors)
";
    let scratch = Scratch::new();
    let mut all = Vec::from_iter(all_traces().iter().map(|trace| atif(trace)));
    let mut spoilt = atif(&without_an_agent());
    spoilt["steps"][1]["step_id"] = 7.into();
    all.push(spoilt);
    let files = all.iter().enumerate().map(|(number, trajectory)| {
        let file = scratch.path().join(format!("{number}.json"));
        std::fs::write(&file, trajectory.to_string()).unwrap();
        file
    });

    // The validator is a module, so it needs the Python that `harbor` is installed in.
    let harbor = scratch.environment().find("harbor").expect("harbor is on PATH");
    let mut python = Command::new(harbor.canonicalize().unwrap().with_file_name("python"));
    python.env_clear().envs(scratch.environment().iter()).args(["-c", VALIDATE]).args(files);
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let (verdicts, last) = printed.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(Vec::from_iter(verdicts.lines()), vec!["valid"; all.len() - 1]);
    assert!(last.contains("step_id"), "{last}");
}

/// The real CLI runs one command, then another, and then answers.
async fn each_model_call_is_one_step(spec: &str) {
    let scratch = Scratch::new();
    let repo = Repo::new(&scratch, &[("a", "")]);
    let replies = [Reply::shell("echo one").reasoning("Think"), Reply::shell("echo two")];
    let provider = Provider::scripted(replies.into_iter().chain([Reply::text("Done")]));
    let environment = provider.configure(&scratch, scratch.environment());
    let host = Host::new(environment, std::env::current_exe().unwrap());
    let models = Models::new([], scratch.path(), &|_| None).unwrap();
    let agent = Agent::new(&yaml::parse(&Source::new("agent", spec)).unwrap(), &models).unwrap();
    let request = Request {
        task: "Do it",
        feedback: None,
        history: &[],
        interrupted: false,
        output: None,
        shell: &scratch.shell_on(&host, repo.path()),
        private: &scratch.state().join("agent"),
        isolated: true,
        test: None,
        protected: &Default::default(),
        unprotected: &Default::default(),
        budget_usd: None,
        stop: &Default::default(),
    };
    let (sink, mut signals) = Sink::new();
    let mut trace = Trace::started();
    let collect = async {
        while let Some(signal) = signals.recv().await {
            if let Signal::Did(activity) = signal {
                trace.add("fix", [json!(activity)]);
            }
        }
    };
    tokio::join!(async move { agent.run(&request, &sink).await }, collect);

    let trajectory = atif(&trace.0);
    let steps = items(&trajectory["steps"]).iter().filter(|step| step["source"] == "agent");
    let rows = steps.map(|step| {
        let shown = step["observation"].to_string();
        let outputs = ["one", "two"].map(|word| shown.contains(word));
        json!([step["llm_call_count"], step["metrics"]["prompt_tokens"], outputs, step["message"]])
    });
    let expected = json!([
        [1, 1000, [true, false], ""],
        [1, 1000, [false, true], ""],
        [1, 1000, [false, false], "Done"],
    ]);
    assert_eq!(rows.collect::<Value>(), expected, "{trajectory:#}");
}

#[tokio::test]
#[ignore = "needs claude"]
async fn each_of_claudes_model_calls_is_one_step() {
    each_model_call_is_one_step("kind: claude").await;
}

#[tokio::test]
#[ignore = "needs codex"]
async fn each_of_codexs_model_calls_is_one_step() {
    each_model_call_is_one_step("kind: codex").await;
    each_model_call_is_one_step("{ kind: codex, model: gpt-5.5 }").await;
}
