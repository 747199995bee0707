//! Values that are large or deep, on their way through a run.

use crate::world::World;

#[test]
fn a_deeply_nested_output_leaves_a_run_that_can_be_read_and_resumed() {
    let deep = format!("{}{}", "[".repeat(127), "]".repeat(127));
    let flow =
        format!("steps: [{{ id: a, run: \"echo '{deep}'\" }}, {{ id: b, approval: Go on? }}]");
    let world = World::with_flow(&flow, "");
    world.say(&["run", "f"]).exits(4);
    world.say(&["runs", "approve", "last"]).exits(0);
}

#[test]
fn a_step_sees_earlier_ones_and_their_changes_however_it_names_them() {
    let flow = r#"steps:
      - { id: a, run: "echo first; touch work" }
      - { id: b, prompt: "{{ steps.a.log[:3] }} {{ ctx.changed[:1] }}" }
      - { id: c, prompt: "{{ steps['a'].visits }} {{ steps|length }} {{ ctx['changed'] }}" }
      - { id: d, run: "true", checks: [expr: "steps.exists(id, id == 'b') && 'work' in ctx.changed"] }"#;
    let world = World::with_flow(flow, "");
    world.run().done();
    assert_eq!(world.prompts(), [r#"fir ["work"]"#, r#"1 4 ["work"]"#]);
}
