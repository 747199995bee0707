//! The table in the manual.

use tackroom_eval::Outcome;

use super::simulation::{Design, World};

const EVALS: usize = 1_000;

#[test]
#[expect(clippy::print_stdout, reason = "this is the command that prints the table")]
fn the_manual_has_the_simulated_figures() {
    let usual = World::usual;
    let worlds = [
        ("No change", usual()),
        ("One case falls from 0.98 to 0", usual().with(&[0], 0.0)),
        ("One falls from 0.98 to 0.05", usual().with(&[0], 0.05)),
        ("One falls from 0.7 to 0.05", usual().with(&[19], 0.05)),
        ("One falls from 0.98 to 0.5", usual().with(&[0], 0.5)),
        ("Three fall from 0.98 to 0.5", usual().with(&[0, 1, 2], 0.5)),
        ("All fall 10 points", usual().all_down(0.1)),
        ("All fall 20 points", usual().all_down(0.2)),
        ("No change, all 20 at 0.7", World::unchanged(vec![0.7; 20])),
        ("No change, all 20 at 0.5", World::unchanged(vec![0.5; 20])),
    ];
    let row = |(name, world): (&str, World)| {
        let [gate, thin, rich] = [Design::Gate, Design::Baseline(1), Design::Baseline(10)]
            .map(|design| world.simulate(design, EVALS));
        let doubt = 100.0 * gate.ending(Outcome::Inconclusive);
        let [gate, thin, rich] = [gate, thin, rich].map(|evals| {
            format!("{:.1}% ({:.0})", 100.0 * evals.ending(Outcome::Fail), evals.mean_runs())
        });
        format!("| {name} | {gate} | {doubt:.1}% | {thin} | {rich} |\n")
    };
    let table = worlds.map(row).concat();
    println!("{table}");
    let manual = include_str!("../../../../../docs/statistics.md");
    assert!(manual.contains(&table), "put the rows above in docs/statistics.md");
}
