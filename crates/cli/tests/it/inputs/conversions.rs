//! Files that git stores as other bytes than they have.

use crate::world::World;

#[test]
fn no_check_sees_an_edit_that_git_would_not_store() {
    let flow = "steps:
      - { id: a, prompt: Go, checks: [unchanged: [gate], run: 'cp gate $NOTES/gate; cp code $NOTES/code'] }";
    let agent = r"printf 'kept\r\n' > gate; printf 'new\r\n' > code";
    for convert in ["echo '* text=auto' > .gitattributes", "git config core.autocrlf input"] {
        let world = World::with_flow(flow, agent);
        world.repo.sh(&format!("{convert}; echo kept > gate; echo old > code"));
        world.repo.commit();
        assert_eq!(world.changed(&world.run().done()), ["code"]);
        assert_eq!([world.note("gate"), world.note("code")], ["kept\n", "new\r\n"], "{convert}");
    }
}

#[test]
fn a_hidden_edit_is_undone_for_a_later_steps_check_too() {
    let flow = r#"steps:
      - { id: a, run: "printf 'kept\\r\\n' > gate; touch work" }
      - { id: b, run: "true", checks: [run: 'cp gate $NOTES/gate'] }"#;
    let world = World::with_flow(flow, "");
    world.repo.sh("echo '* text=auto' > .gitattributes; echo kept > gate");
    world.repo.commit();
    world.run().done();
    assert_eq!(world.note("gate"), "kept\n");
}

/// As `nbstripout --install` sets one up, but with a script from the repository.
fn with_stripper(agent: &str) -> World {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", agent);
    world.repo.sh("echo 'sed /output/d' > strip; echo '*.nb filter=strip' > .gitattributes
         git config filter.strip.clean 'sh ./strip'; git config filter.strip.smudge cat
         git config filter.strip.required true; echo old > a.nb");
    world.repo.commit();
    world
}

#[test]
fn a_filter_that_only_strips_runs_as_the_user_has_it() {
    let world =
        with_stripper(r"printf 'cell\noutput\n' | tee a.nb b.nb; echo 'touch $NOTES/ran' > strip");
    let ran = world.run().done();
    assert_eq!(["a.nb", "b.nb"].map(|file| world.on_branch(&ran, file)), ["cell", "cell"]);
    assert!(!world.note_path("ran").exists(), "the agent's own script must not run");
}

#[test]
fn a_file_that_only_the_agents_attributes_would_strip_is_not_committed() {
    let world = with_stripper("echo 'c filter=strip' >> .gitattributes; echo output > c");
    world.run().errs("c must go through the filter `strip`");
}
