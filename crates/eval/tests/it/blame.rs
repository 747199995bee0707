//! The search for harmful hunks, on simulated agents.

use fastrand::Rng;
use futures::executor::block_on;
use tackroom_core::Verdict;
use tackroom_eval::blame::{Blame, Blend, Conclusion, Diff, FileChange, Inquiry, Probe};

const HUNKS: usize = 12;
const SEARCHES: u32 = 100;

/// The chance to pass with a blend, given two hunks that were drawn at random.
type Agent = fn(Blend, [Blend; 2]) -> f64;

fn search(probe: impl Fn(Blend, &mut Rng) -> Probe, random: &mut Rng) -> Blame {
    let file = |number: usize| FileChange {
        path: number.to_string().into(),
        before: None,
        after: Some(Vec::new()),
        is_indivisible: false,
    };
    let diff = Diff::new((0..HUNKS).map(file).collect()).unwrap();
    let inquiry =
        Inquiry { case: "c", against: "main", hunks: &diff.hunks, most_trials: 150, jobs: 4 };
    block_on(inquiry.hold(async |blends| blends.iter().map(|it| probe(*it, random)).collect()))
}

fn tried(verdict: Verdict) -> Probe {
    Probe::Tried { verdict, run: None, reason: "no key".to_owned() }
}

fn named(blame: &Blame) -> Blend {
    let number = |file: &std::path::Path| file.to_str().unwrap().parse::<u32>().unwrap();
    blame.culprits.iter().map(|culprit| 1 << number(&culprit.hunk.file)).sum()
}

/// Of all searches: how many named just the harmful hunks, how many an innocent one, and the mean trials.
fn simulate(agent: Agent, harmful: usize) -> (u32, u32, u32) {
    let (mut right, mut wrong, mut trials) = (0, 0, 0);
    for seed in 0..SEARCHES {
        let mut random = Rng::with_seed(seed.into());
        let mut hunks: Vec<Blend> = (0..HUNKS).map(|hunk| 1 << hunk).collect();
        random.shuffle(&mut hunks);
        let noisy = |blend, random: &mut Rng| {
            let passes = random.f64() < agent(blend, [hunks[0], hunks[1]]);
            tried(if passes { Verdict::Pass } else { Verdict::Fail })
        };
        let blame = search(noisy, &mut random);
        let truth: Blend = hunks[..harmful].iter().sum();
        right += u32::from(named(&blame) == truth && blame.verdict != Conclusion::CannotTell);
        wrong += u32::from(named(&blame) & !truth != 0);
        trials += blame.agent_runs;
    }
    (right, wrong, trials / SEARCHES)
}

#[test]
#[expect(clippy::print_stdout, reason = "this is the command that prints the table")]
fn it_finds_the_harmful_hunks_and_rarely_an_innocent_one_as_the_manual_says() {
    fn fall(is_harmed: bool, from: f64, to: f64) -> f64 {
        if is_harmed { to } else { from }
    }
    let worlds: [(&str, Agent, usize, u32); 8] = [
        ("One hunk, 1 to 0", |it, [a, _]| fall(it & a != 0, 1.0, 0.0), 1, 100),
        ("One hunk, 0.9 to 0.1", |it, [a, _]| fall(it & a != 0, 0.9, 0.1), 1, 90),
        ("One hunk, 0.9 to 0.3", |it, [a, _]| fall(it & a != 0, 0.9, 0.3), 1, 90),
        ("One hunk, 0.7 to 0.1", |it, [a, _]| fall(it & a != 0, 0.7, 0.1), 1, 90),
        ("One hunk, 0.8 to 0.4", |it, [a, _]| fall(it & a != 0, 0.8, 0.4), 1, 50),
        ("Either of two, 0.9 to 0.1", |it, [a, b]| fall(it & (a | b) != 0, 0.9, 0.1), 2, 85),
        ("Two together, 0.9 to 0.1", |it, [a, b]| fall(it & (a | b) == a | b, 0.9, 0.1), 2, 85),
        ("None, all at 0.7", |_, _| 0.7, 0, 70),
    ];
    let mut table = String::new();
    for (name, agent, harmful, least) in worlds {
        let (right, wrong, trials) = simulate(agent, harmful);
        table += &format!("| {name} | {right}% | {wrong}% | {trials} |\n");
        assert!(right >= least && wrong <= 5, "{table}");
    }
    println!("{table}");
    let manual = include_str!("../../../../docs/narrowing.md");
    assert!(manual.contains(&table), "put the rows above in docs/narrowing.md");
}

#[test]
fn it_works_round_blends_that_do_not_load_and_gives_up_on_trials_that_cannot_be_judged() {
    let random = &mut Rng::with_seed(1);
    let needs_its_neighbour = |blend: Blend, _: &mut Rng| match blend {
        _ if blend & 0b11 == 0b10 => Probe::Unloadable,
        _ if blend & 0b100000 != 0 => tried(Verdict::Fail),
        _ => tried(Verdict::Pass),
    };
    assert_eq!(named(&search(needs_its_neighbour, random)), 0b100000);

    let blame = search(|_, _| tried(Verdict::Error), random);
    assert_eq!((blame.verdict, blame.agent_runs), (Conclusion::CannotTell, 8));
    assert_eq!(blame.reason, "its trials cannot be judged: no key");
    assert_eq!(search(|_, _| Probe::Unloadable, random).verdict, Conclusion::CannotTell);
}
