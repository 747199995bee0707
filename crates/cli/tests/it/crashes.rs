//! A run survives the death of its process at any moment.
#![cfg(target_os = "linux")]

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::world::{Ran, World, assert_has, wait_until};

/// No step here can safely be done twice, or be left half done.
const FLOW: &str = r#"
checks: [{ tests: true }]
steps:
  - id: begin
    prepare: echo prepared >> story; echo {}
    run: echo begin >> $NOTES/starts; echo one >> story; sleep 0.01; echo two >> story
  - id: mend
    prompt: Mend
    checks: [{ run: grep -q retried story }, { original_tests: true }, { fails_before: true }]
  - id: own
    agent: { kind: builtin, model: m }
    prompt: Write
  - id: again
    run: echo again >> $NOTES/starts; echo lap >> story
    routes: [{ to: again, when: steps.again.visits < 2 }, { to: done, else: true }]
"#;

const AGENT: &str = "
echo mend >> $NOTES/starts; setsid sleep 600 &
echo half >> story; sleep 0.01; echo whole >> story
grep -q Check $PROMPT && echo retried >> story
echo 'grep -q whole story' > tests/new.sh";

fn eventful() -> World {
    let world = World::with_flow(FLOW, AGENT);
    world.repo.write("tests/old.sh", "test -f README.md\n");
    world.repo.commit();
    world.configure(
        "test: 'echo $$ > report; for t in tests/*; do sh $t || exit; done'\ntest_files: [tests]\n\
         setup: touch installed\nmodels: { m: { script: replies.yaml } }",
    );
    let append = |line: &str| json!({"call": "edit_file", "with": {"path": "story", "old": "two\n", "new": format!("two\n{line}\n")}});
    world.repo.write(
        ".tackroom/replies.yaml",
        &json!([append("first"), append("second"), {"say": "Done."}]).to_string(),
    );
    world
}

/// The same holds here, and the last step writes down all that came back from the others.
const OUTER: &str = r#"
checks: [{ run: test -f README.md }]
steps:
  - id: plan
    run: echo plan >> $NOTES/starts; echo '["a", "b"]'
  - { id: build, flow: part, for_each: steps.plan.output, with: { name: "${{ item }}" } }
  - id: sum
    with: { all: "${{ steps.build.output }}" }
    run: echo sum >> $NOTES/starts; echo "$INPUT_ALL" >> story
"#;

const PART: &str = r#"
inputs: [name]
output: { said: "${{ steps.reviews.output.map(it, it.log) }}", changed: "${{ ctx.changed }}" }
checks: [{ run: grep -q two $INPUT_NAME }]
steps:
  - id: write
    run: echo write $INPUT_NAME >> $NOTES/starts; echo one >> $INPUT_NAME; sleep 0.01; echo two >> $INPUT_NAME
  - id: reviews
    parallel:
      - { id: quick, run: echo quick $INPUT_NAME >> $NOTES/starts; printf %s $(cat $INPUT_NAME) }
      - { id: slow, prompt: "{{ inputs.name }}", checks: [{ includes: [retried] }] }
      - { id: own, agent: { kind: builtin, model: m }, prompt: Read }
"#;

const REVIEWER: &str = "
prompt=$(cat); echo slow $(echo \"$prompt\" | head -1) >> $NOTES/starts; setsid sleep 600 >/dev/null 2>&1 &
sleep 0.05; case $prompt in *Check*) echo retried;; *) echo hasty;; esac";

fn composed() -> World {
    let world = World::with_flow(OUTER, "");
    std::fs::write(world.scratch.path().join("agent.sh"), REVIEWER).unwrap();
    world.repo.write(".tackroom/flows/part.yaml", PART);
    world.configure("models: { m: { script: replies.yaml } }");
    let read = json!({"call": "read_file", "with": {"path": "README.md"}});
    let replies = json!([read, {"say": "Fine."}, read, {"say": "Fine."}]);
    world.repo.write(".tackroom/replies.yaml", &replies.to_string());
    world
}

/// Bases differ in their settings, which name scratch folders, so trees are compared by their changes.
fn final_tree(world: &World, ran: &Ran) -> String {
    world.repo.git(&["diff", "--full-index", "main", ran.text("branch")])
}

fn kill(mut runner: Child) {
    runner.kill().unwrap();
    runner.wait().unwrap();
}

/// How often each step's process has started, which the trace has no say in.
fn starts(world: &World, step: &str) -> usize {
    world.note("starts").lines().filter(|line| *line == step).count()
}

/// What a run came to: its changes, how many commits they are, and the attempts of each visit.
fn outcome(world: &World, ran: &Ran) -> (String, String, Value) {
    let commits = ["rev-list", "--count", &format!("main..{}", ran.text("branch"))];
    (final_tree(world, ran), world.repo.git(&commits), ran.steps("attempts"))
}

/// For each visit whose work is over, the line that it wrote to `starts`.
fn finished(ran: &Ran) -> Vec<String> {
    let is_over = |visit: &&Value| {
        visit["ended"] == true || (visit["agent_ran"] == false && visit["log"] != "")
    };
    let line = |visit: &Value| {
        let step = visit["id"].as_str().unwrap().rsplit('/').next();
        Vec::from_iter(step.into_iter().chain(visit["part"]["title"].as_str())).join(" ")
    };
    ran.json["steps"].as_array().into_iter().flatten().filter(is_over).map(line).collect()
}

/// A project, and what comes of a run of it that nobody disturbs.
struct Trial {
    make: fn() -> World,
    span: Duration,
    outcome: (String, String, Value),
    visits: Vec<String>,
}

impl Trial {
    fn new(make: fn() -> World) -> Self {
        let (world, began) = (make(), Instant::now());
        let ran = world.run().done();
        Self { make, span: began.elapsed(), outcome: outcome(&world, &ran), visits: finished(&ran) }
    }

    /// Kills a run at a seeded moment, and says whether it was still going.
    fn survives_a_kill(&self, seed: u64) -> bool {
        let world = (self.make)();
        let mut runner = world.start(&["run", "f", "the task"]);
        let moment = Instant::now() + self.span.mul_f64(fastrand::Rng::with_seed(seed).f64());
        // `span` may be from a busier moment, and a run that is over is not waited for.
        while Instant::now() < moment && runner.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        kill(runner);
        wait_until("the processes to end", || world.processes().is_empty());

        let found = world.ask(&["runs", "show", "last"]);
        let (over, count) =
            (finished(&found), |all: &[String], step| all.iter().filter(|it| *it == step).count());
        let over = over.iter().filter(|step| count(&over, *step) == count(&self.visits, *step));
        let over: Vec<_> = over.map(|step| (step, starts(&world, step))).collect();

        let ran = if found.code == Some(0) { world.resume() } else { world.run() }.done();
        assert_eq!(outcome(&world, &ran), self.outcome, "seed {seed}");
        for (step, before) in over {
            assert_eq!(starts(&world, step), before, "seed {seed}: step {step} ran again");
        }
        assert_eq!(world.processes(), [""; 0], "seed {seed}");
        found.json["status"] != "done"
    }

    /// A kill that comes after the end proves nothing, and does not count.
    fn survives(&self, kills: usize) {
        std::thread::scope(|threads| {
            for first in [0, 10_000] {
                let seeds = (first..).filter(|&seed| self.survives_a_kill(seed));
                threads.spawn(move || seeds.take(kills / 2).count());
            }
        });
    }
}

#[test]
fn killed_at_200_random_moments_a_run_resumes_to_the_same_tree() {
    let trial = Trial::new(eventful);
    assert_eq!((trial.outcome.1.as_str(), &trial.outcome.2), ("5", &json!([1, 2, 1, 1, 1])));
    trial.survives(200);
}

#[test]
fn killed_at_60_random_moments_parallel_steps_in_sub_flows_resume_to_the_same_tree() {
    let trial = Trial::new(composed);
    let (changes, commits, attempts) = &trial.outcome;
    assert_has(changes, r#"{"changed":["b"],"said":["onetwo","retried","Fine."]}]"#);
    assert_eq!(
        (commits.as_str(), attempts),
        ("3", &json!([1, 0, 1, 0, 1, 2, 1, 1, 0, 1, 2, 1, 1]))
    );
    assert!(
        ["quick a", "slow b", "write b"]
            .iter()
            .all(|step| trial.visits.iter().any(|it| it == step))
    );
    trial.survives(60);
}

fn stuck() -> World {
    let agent =
        "echo $N >> work; [ $N = 2 ] || { setsid sleep 600 & touch $NOTES/started; sleep 600; }";
    World::with_flow("steps: [{ id: a, prompt: Go }]", agent)
}

#[test]
fn half_written_edits_are_kept_as_a_snapshot_and_never_committed() {
    let world = stuck();
    let runner = world.start(&["run", "f", "the task"]);
    world.wait_for_note("started");
    kill(runner);
    let found = world.ask(&["runs", "show", "last"]).ends(0, "error", "died");
    assert_eq!(found.json["cost_usd"], json!(null));

    let ran = world.resume().done();
    assert_eq!(world.on_branch(&ran, "work"), "2");
    let show = ran.stderr.split('`').find(|part| part.starts_with("git diff ")).unwrap();
    assert_has(&world.repo.sh(show), "+++ b/work\n@@ -0,0 +1 @@\n+1");
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
fn ctrl_c_stops_cleanly_and_says_how_to_resume() {
    let world = stuck();
    let runner = world.start(&["run", "f", "the task"]);
    world.wait_for_note("started");
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    let ran = Ran::from(runner.wait_with_output().unwrap()).ends(130, "error", "interrupted");

    assert_has(&ran.stderr, &format!("tackroom resume {}", ran.text("run")));
    assert_eq!(world.processes(), [""; 0]);
    assert_eq!(world.resume().done().steps("attempts"), json!([1]));
}

#[test]
fn a_hang_up_is_an_interruption_unless_it_was_to_be_ignored() {
    let agent = r#"touch "$NOTES/started"; until [ -e "$NOTES/go" ]; do sleep 0.02; done"#;
    for is_ignored in [false, true] {
        let world = World::with_flow("steps: [{ id: a, prompt: Go }]", agent);
        let mut env = std::process::Command::new("env");
        env.arg(if is_ignored { "--ignore-signal=HUP" } else { "--default-signal=HUP" });
        env.args([env!("CARGO_BIN_EXE_tackroom"), "run", "f", "--json"]);
        env.current_dir(world.repo.path()).env_clear().envs(world.environment.iter());
        let runner = env.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        world.wait_for_note("started");
        (0..2).for_each(|_| kill_process(Pid::from_child(&runner), Signal::HUP).unwrap());
        if is_ignored {
            std::fs::write(world.note_path("go"), "").unwrap();
        }
        let ran = Ran::from(runner.wait_with_output().unwrap());
        if is_ignored {
            ran.done()
        } else {
            ran.ends(130, "error", "interrupted")
        };
    }
}

#[test]
fn time_worked_before_a_kill_still_counts() {
    let world = stuck();
    // The time is stored after each tenth of the limit.
    world.configure("limits: { seconds: 20 }");
    let runner = world.start(&["run", "f"]);
    world.wait_for_note("started");
    let worked = || world.ask(&["runs", "show", "last"]).json["seconds"].as_f64().unwrap();
    let at_first = worked();
    wait_until("the silent agent's time to count", || worked() > at_first + 1.0);
    kill(runner);
    assert!(worked() > at_first + 1.0);
}

#[test]
fn one_damaged_run_does_not_stop_commands_on_the_others() {
    let world = World::with_flow("steps: [{ id: a, run: 'true' }]", "");
    let (good, bad) = (world.run().done(), world.ask(&["run", "f", "MARKER"]).done());
    let store = world.scratch.state().join("store.db");
    let (mut bytes, mark) = (std::fs::read(&store).unwrap(), br#""body":"MARKER""#);
    while let Some(at) = bytes.windows(mark.len()).position(|window| window == mark) {
        bytes[at] = b'!';
    }
    std::fs::write(&store, bytes).unwrap();

    assert_has(&world.say(&["runs", "show", bad.text("run")]).exits(3).stderr, "is damaged");
    assert_eq!(world.ask(&["runs"]).json.as_array().unwrap().len(), 2);
    world.ask(&["runs", "show", good.text("run")]).done();
    assert_has(&world.say(&["runs", "clean"]).exits(0).stdout, "Freed 1 workspace.");
    world.run().done();
}

/// Runs a script in a mount namespace whose `$DISK` holds 8 MiB, with `fill N` leaving N KiB free.
const SMALL_DISK: &str = r#"
mount -t tmpfs -o size=8m none "$DISK"; cp -r . "$DISK/repo"; cd "$DISK/repo"; export TACKROOM_HOME=$DISK/state
head -c $(( ($(df -k --output=avail "$DISK" | tail -1) - FREE_KIB) * 1024 )) /dev/zero > "$DISK/ballast"
"$TACKROOM" run f "the task" >&2; echo $?
rm "$DISK/ballast"
[ "$("$TACKROOM" runs | grep -c ' done ')" = 1 ] || "$TACKROOM" run f "the task" >&2 || exit
git diff --full-index main "$("$TACKROOM" runs show last --json | sed -n 's/^  "branch": "\(.*\)",/\1/p')"
"#;

#[test]
#[ignore = "needs user namespaces"]
fn a_disk_that_fills_up_at_any_point_stops_the_run_and_loses_nothing() {
    let world = eventful();
    let undisturbed = final_tree(&world, &world.run().done());
    let mut stopped = 0;
    for free_kib in (0..2400).step_by(52) {
        let world = eventful();
        let mut command = std::process::Command::new("unshare");
        command
            .args(["--map-root-user", "--mount", "sh", "-c", SMALL_DISK])
            .current_dir(world.repo.path());
        command
            .env_clear()
            .envs(world.environment.iter())
            .env("TACKROOM", env!("CARGO_BIN_EXE_tackroom"));
        command.env("DISK", world.scratch.state()).env("FREE_KIB", free_kib.to_string());
        let ran = Ran::from(command.output().unwrap()).exits(0);

        let (first_exit, diff) = ran.stdout.split_once('\n').unwrap();
        assert_eq!(diff.trim_end(), undisturbed, "with {free_kib} KiB free:\n{}", ran.stderr);
        stopped += usize::from(first_exit != "0");
    }
    assert!(stopped >= 10, "the disk filled up in only {stopped} runs");
}
