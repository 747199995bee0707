//! What is made from the code: the command reference, the JSON Schemas and shell completions.

use std::path::Path;

use crate::world::World;

fn assert_current(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    if std::env::var_os("TACKROOM_UPDATE").is_some() {
        std::fs::write(&file, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == text,
        "{path} is stale: run `TACKROOM_UPDATE=1 cargo test generated`"
    );
}

/// The help of a command, and of each command under it.
fn reference(world: &World, command: &[&str]) -> String {
    let help = world.say(&[command, &["-h"]].concat()).exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let below: String = names.map(|name| reference(world, &[command, &[name]].concat())).collect();
    format!("\n## {}\n\n```text\n{help}```\n{below}", [&["tackroom"], command].concat().join(" "))
}

#[test]
fn the_command_reference_is_current() {
    let text = reference(&World::new(&[]), &[]);
    assert_current(
        "docs/cli.md",
        &format!("# Command reference\n\nGenerated from `--help`.\n{text}"),
    );
}

#[test]
fn the_schemas_of_users_files_are_current() {
    for (name, text) in tackroom_project::schemas() {
        assert_current(&format!("schemas/{name}"), &text);
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let world = World::new(&[]);
    world.repo.write("complete", &world.say(&["completions", "bash"]).exits(0).stdout);
    let offered =
        world.repo.sh(r#"bash -c '. ./complete; COMP_WORDS=(tackroom eval --aga) COMP_CWORD=2
        _tackroom tackroom --aga eval; echo "${COMPREPLY[@]}"'"#);
    assert_eq!(offered.trim(), "--against");
}
