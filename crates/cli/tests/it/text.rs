//! A task is only ever text.

use std::fs;

use crate::world::World;

const HOSTILE: &str = "/clear $(touch $NOTES/x) `touch $NOTES/x` {{ 7*7 }} ${{ 7*7 }} {% if %} @/etc/hostname '\"; touch $NOTES/x";

#[test]
fn a_task_of_two_megabytes_reaches_an_agent_and_a_command_intact() {
    let flow = "
steps:
  - { id: a, prompt: '{{ ctx.work.body }}' }
  - { id: b, with: { task: '${{ ctx.work.body }}' }, run: 'cp \"$TACKROOM_INPUTS\" $NOTES/inputs' }
";
    let world = World::with_flow(flow, "");
    let task = "línea \t\r\n".repeat(200_000) + "no final newline";
    fs::write(world.note_path("task"), &task).unwrap();

    world.ask(&["run", "f", "--task-file", world.note_path("task").to_str().unwrap()]).done();
    assert!(world.prompts() == [task.clone()]);
    assert!(
        serde_json::from_str::<serde_json::Value>(&world.note("inputs")).unwrap()["task"] == task
    );
}

#[test]
fn an_input_too_large_for_a_variable_is_an_error_and_not_an_empty_string() {
    let world = World::with_flow(
        "steps: [{ id: a, with: { t: '${{ ctx.work.body }}' }, run: 'echo \"$INPUT_T\"' }]",
        "",
    );
    world.ask(&["run", "f", &"x".repeat(110_000)]).errs("$TACKROOM_INPUTS");

    let longer =
        "steps: [{ id: a, with: { t: '${{ ctx.work.body }}', tt: x }, run: 'echo $INPUT_TT' }]";
    World::with_flow(longer, "").ask(&["run", "f", &"x".repeat(110_000)]).done();
}

#[test]
fn shell_and_template_syntax_in_a_task_does_nothing() {
    let flow = "
steps:
  - id: a
    with: { task: 'is ${{ ctx.work.body }}' }
    prepare: printf %s \"$INPUT_TASK\" > $NOTES/input
    prompt: '{{ ctx.work.title | length > 0 }} {{ inputs.task }}'
    checks: [{ run: 'test -n \"$INPUT_TASK\"' }]
";
    let world = World::with_flow(flow, "touch work");
    let ran = world.ask(&["run", "f", HOSTILE]).done();
    assert_eq!(world.prompts(), [format!("true is {HOSTILE}")]);
    assert_eq!(world.note("input"), format!("is {HOSTILE}"));
    assert!(!world.note_path("x").exists());
    assert_eq!(world.changed(&ran), ["work"]);
}

#[test]
fn escape_codes_from_a_task_or_an_agent_never_reach_the_terminal() {
    let flow = r"steps: [{ id: a, prompt: Go, attempts: 1, checks: [{ run: 'cat work; false' }] }]";
    let mut world = World::with_flow(flow, r"printf '\033]0;title\007' | tee work");
    world.set("CLICOLOR_FORCE", "1");
    let ran = world.say(&["run", "f", "a\u{1b}]0;title\u{7}"]).exits(1);
    let shown = [
        world.say(&["runs"]),
        world.say(&["runs", "show", "last"]),
        world.say(&["runs", "show", "last", "--trace"]),
        ran,
    ];
    for ran in shown {
        let text = ran.stdout + &ran.stderr;
        assert!(
            text.contains("0;title") && !text.contains("\u{1b}]") && !text.contains('\u{7}'),
            "{text:?}"
        );
    }
}
