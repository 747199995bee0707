//! Two traces side by side.

use serde_json::{Value, json};
use tackroom_core::{Event, Start};
use tackroom_eval::align::{Alignment, Beat, Respect, Role};

/// Events without a step are of step `work`, but for the last of a run.
fn beats(run: &str, events: &[Value]) -> Vec<Beat> {
    let start = json!({
        "run": run, "flow": "f", "work": {"id": "", "title": "", "body": ""}, "checkout": "/repo",
        "base": "", "base_tree": "", "left_out": 0, "branch": "", "worktree": format!("/yard/{run}"),
        "harness": {"hash": "", "commit": ""}, "version": "",
    });
    let start: Start = serde_json::from_value(start).unwrap();
    let event = |fields: &Value| {
        let mut event = json!({"at": "2027-01-01T00:00:00Z", "worked_ms": run.len()});
        if fields["type"] != "run_stopped" {
            (event["step"], event["visit"]) = (json!("work"), json!(1));
        }
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        serde_json::from_value::<Event>(event).unwrap()
    };
    let events: Vec<_> = events.iter().map(event).collect();
    Beat::all(&start, &Vec::from_iter(&events))
}

fn prompt(text: &str) -> Vec<Value> {
    vec![json!({"type": "prompt", "text": text})]
}

fn command(id: &str, command: &str, output: &str) -> Vec<Value> {
    let action = json!({"is": "run_command", "command": command});
    vec![
        json!({"type": "tool_call", "id": id, "name": "Bash", "input": {"command": command}, "action": action}),
        json!({"type": "tool_result", "id": id, "ok": true, "output": output}),
    ]
}

fn answer(text: &str) -> Vec<Value> {
    vec![
        json!({"type": "message", "text": text}),
        json!({"type": "attempt_ended", "tree": "", "reply": {"text": text}}),
    ]
}

fn end(status: &str) -> Vec<Value> {
    vec![json!({"type": "run_stopped", "status": status, "reason": ""})]
}

/// Each pair's titles, around `=` or `/`.
fn shown(alignment: &Alignment<'_>) -> Vec<String> {
    let name = |beat: Option<&Beat>| match beat {
        Some(beat) if beat.title.is_empty() => format!("{:?}", beat.role),
        Some(beat) => beat.title.replace("run_command ", ""),
        None => "-".to_owned(),
    };
    let pairs = alignment.0.iter().map(|pair| {
        let sign = if pair.difference().is_some() { "/" } else { "=" };
        format!("{} {sign} {}", name(pair.0[0]), name(pair.0[1]))
    });
    pairs.collect()
}

#[test]
fn ids_times_and_folders_are_no_difference() {
    let run = |id: &str| {
        let (call, listing) = (format!("call-{id}"), format!("/yard/{id}/a.py on tackroom/{id}"));
        let looked = command(&call, &format!("ls /yard/{id}"), &listing);
        beats(id, &[prompt("Go"), looked, answer("Done"), end("done")].concat())
    };
    let (left, right) = (run("r1"), run("r222"));
    let alignment = Alignment::new(&left, &right);
    assert_eq!(
        shown(&alignment),
        ["Prompt = Prompt", "ls . = ls .", "Answer = Answer", "done = done"]
    );
    assert_eq!(alignment.first_differences(), []);
}

#[test]
fn after_a_call_that_one_run_left_out_the_traces_are_in_step_again() {
    let (look, test) = (command("1", "cat a.py", "a"), command("2", "make test", "ok"));
    let commit = |output| command("3", "git commit", output);
    let left =
        [prompt("Test it"), look.clone(), test, commit("1 file"), answer("Tested"), end("done")];
    let right = [prompt("Hurry"), look, commit("2 files"), answer("Done"), end("blocked")];
    let (left, right) = (beats("r1", &left.concat()), beats("r2", &right.concat()));
    let alignment = Alignment::new(&left, &right);
    assert_eq!(
        shown(&alignment),
        [
            "Prompt / Prompt",
            "cat a.py = cat a.py",
            "make test / -",
            "git commit / git commit",
            "Answer / Answer",
            "done / blocked"
        ]
    );
    assert_eq!(
        alignment.first_differences(),
        [(Respect::Told, 0), (Respect::Did, 2), (Respect::Got, 3), (Respect::Judged, 5)]
    );
}

#[test]
fn a_run_that_stops_early_is_seen_to_have_ended_where_the_other_goes_on() {
    let (look, test) = (command("1", "ls", ""), command("2", "make test", "ok"));
    let left = beats("r1", &[look.clone(), test, end("done")].concat());
    let right = beats("r2", &[look, end("blocked")].concat());
    let alignment = Alignment::new(&left, &right);
    assert_eq!(Vec::from_iter(alignment.0.iter().map(|it| it.only_side())), [None, Some(0), None]);
    let end = |side, index| alignment.end_from(side, index).map(|beat| beat.title.as_str());
    assert_eq!([end(1, 0), end(1, 1), end(0, 1)], [None, Some("blocked"), None]);
}

#[test]
fn two_agents_that_run_the_same_command_under_other_names_are_in_step() {
    let ours = command("1", "make test", "ok");
    let mut theirs = [command("1", "ls", ""), command("2", "make test", "ok")].concat();
    (theirs[2]["name"], theirs[2]["input"]) = (json!("exec_command"), json!({"cmd": "make test"}));
    let (left, right) = (beats("r1", &ours), beats("r2", &theirs));
    assert_eq!(shown(&Alignment::new(&left, &right)), ["- / ls", "make test = make test"]);
}

#[test]
fn steps_that_ran_side_by_side_are_alike_however_their_events_fell() {
    let said = |step: &str, text: &str| json!({"step": step, "type": "message", "text": text});
    let left = beats("r1", &[said("a", "1"), said("b", "2"), said("a", "3"), said("b", "4")]);
    let right = beats("r2", &[said("a", "1"), said("a", "3"), said("b", "2"), said("b", "4")]);
    assert_eq!(Alignment::new(&left, &right).first_differences(), []);
}

#[test]
fn any_two_traces_keep_every_beat_in_order_and_part_where_their_common_start_ends() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let mut some = || {
            let beats = (0..random.usize(0..10)).map(|_| Beat {
                role: [Role::Call, Role::Message, Role::Check][random.usize(0..3)],
                title: random.char('a'..='b').into(),
                text: random.char('a'..='b').into(),
                result: random.char('a'..='b').into(),
                verdict: None,
            });
            Vec::from_iter(beats)
        };
        let start = some();
        let sides = [some(), some()].map(|rest| [start.clone(), rest].concat());
        let alignment = Alignment::new(&sides[0], &sides[1]);
        for (side, beats) in sides.iter().enumerate() {
            assert!(alignment.0.iter().filter_map(|pair| pair.0[side]).eq(beats));
        }
        let mut roles = alignment.0.iter().filter_map(|pair| pair.0[0].zip(pair.0[1]));
        assert!(roles.all(|(left, right)| left.role == right.role));
        let common = sides[0].iter().zip(&sides[1]).take_while(|(a, b)| a == b).count();
        let first = alignment.first_differences().first().map(|(_, index)| *index);
        assert_eq!(first, (sides[0] != sides[1]).then_some(common), "{sides:?}");
    }
}

#[test]
fn a_chat_command_is_compared_in_words() {
    let command = json!({"value": 40, "field": "amount", "do": "set"});
    let commanded = json!({"type": "decided", "that": "commanded", "command": command});
    assert_eq!(beats("r", &[commanded]).pop().unwrap().text, "command: set amount = 40");
}
